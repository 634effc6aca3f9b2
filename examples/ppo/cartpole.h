/* A pole balanced on a cart, with the constants of Gymnasium's CartPole-v1. Each step earns a reward of 1. */
#ifndef PPO_CARTPOLE_H
#define PPO_CARTPOLE_H

#include <stdint.h>

enum { POSITION, SPEED, ANGLE, SPIN, OBSERVATIONS };
enum { PUSH_LEFT, PUSH_RIGHT, ACTIONS };

typedef struct cartpole {
    float state[OBSERVATIONS];
    int steps;
} cartpole;

typedef enum cartpole_outcome { BALANCING, FELL, OUT_OF_TIME } cartpole_outcome;

cartpole cartpole_start(uint64_t *random);
cartpole_outcome cartpole_step(cartpole *cart, int action);

#endif
