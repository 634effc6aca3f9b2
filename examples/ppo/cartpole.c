#include "cartpole.h"

#include "random.h"

#include <math.h>

enum { MAX_STEPS = 500 };
static const double GRAVITY = 9.8, POLE_MASS = 0.1, WHOLE_MASS = 1.1, HALF_LENGTH = 0.5, FORCE = 10,
                    TICK = 0.02;
static const double MAX_POSITION = 2.4, MAX_ANGLE = 12 * M_PI / 180;

cartpole cartpole_start(uint64_t *random) {
    cartpole cart = {.steps = 0};
    for (int i = 0; i < OBSERVATIONS; i++)
        cart.state[i] = uniform_within(random, 0.05);
    return cart;
}

cartpole_outcome cartpole_step(cartpole *cart, int action) {
    float *s = cart->state;
    double sine = sinf(s[ANGLE]), cosine = cosf(s[ANGLE]), lever = POLE_MASS * HALF_LENGTH / WHOLE_MASS;
    double push = (action == PUSH_RIGHT ? FORCE : -FORCE) / WHOLE_MASS + lever * s[SPIN] * s[SPIN] * sine;
    double turning = (GRAVITY * sine - cosine * push) / (HALF_LENGTH * 4 / 3 - lever * cosine * cosine);
    s[POSITION] += TICK * s[SPEED];
    s[SPEED] += TICK * (push - lever * turning * cosine);
    s[ANGLE] += TICK * s[SPIN];
    s[SPIN] += TICK * turning;
    cart->steps++;
    if (fabsf(s[POSITION]) > MAX_POSITION || fabsf(s[ANGLE]) > MAX_ANGLE)
        return FELL;
    return cart->steps == MAX_STEPS ? OUT_OF_TIME : BALANCING;
}
