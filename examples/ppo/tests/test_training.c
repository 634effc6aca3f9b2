#include "ppo.h"

#include <criterion/criterion.h>
#include <math.h>

#define MUST(call) cr_assert_eq(call, TG_OK, "%s", tg_last_error())

/* From rest, the cart gains 10 * 40/41 and the pole -10 * 60/41 of speed in a second. */
Test(cartpole, follows_the_equations_of_motion) {
    cartpole cart = {.steps = 0};
    cr_expect_eq(cartpole_step(&cart, PUSH_RIGHT), BALANCING);
    cr_expect_float_eq(cart.state[SPEED], 0.02 * 400 / 41, 1e-6);
    cr_expect_float_eq(cart.state[SPIN], -0.02 * 600 / 41, 1e-6);
    while (cartpole_step(&cart, PUSH_RIGHT) == BALANCING)
        continue;
    cr_expect_eq(cart.steps, 9);
}

static double loss_with(ppo *trainer, int64_t index, float value) {
    double loss;
    floats(&trainer->net.parameters)[index] = value;
    upload(&trainer->run, &trainer->net.parameters);
    MUST(ppo_differentiate(trainer, 0));
    MUST(ppo_loss(trainer, &loss));
    return loss;
}

static void expect_slope(ppo *trainer, int64_t index) {
    const float step = 1e-2f, value = floats(&trainer->net.parameters)[index];
    double slope =
        (loss_with(trainer, index, value + step) - loss_with(trainer, index, value - step)) / (2 * step);
    loss_with(trainer, index, value);
    download(&trainer->run, &trainer->net.gradients);
    float gradient = floats(&trainer->net.gradients)[index];
    cr_expect(fabs(gradient - slope) <= 3e-6 + 0.01 * fabs(slope), "parameter %d: %g, not %g", (int)index,
              gradient, slope);
}

/* Just after playing, every ratio is 1, far from the clip's corners. */
Test(training, gradients_are_the_slopes_of_the_loss) {
    const ppo_settings tiny = {
        .carts = 8, .steps = 16, .epochs = 4, .minibatch = 64, .width = 10, .learning_rate = 1e-2};
    ppo trainer;
    MUST(ppo_create(&trainer, &tiny, tg_default_device(), 1));
    MUST(ppo_play(&trainer));
    MUST(ppo_learn(&trainer));
    MUST(ppo_play(&trainer));
    download(&trainer.run, &trainer.net.parameters);
    for (int64_t index = 0; index < trainer.net.parameters.host.shape[0]; index += 3)
        expect_slope(&trainer, index);
    ppo_destroy(&trainer);
}
