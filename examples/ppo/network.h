/* An actor and a critic: each a perceptron with two hidden layers of tanh. */
#ifndef PPO_NETWORK_H
#define PPO_NETWORK_H

#include "runner.h"

enum { ACTOR, CRITIC, HEADS, LAYERS = 3 };

typedef struct layer {
    int64_t inputs, outputs;
    int64_t weight_at, bias_at; /* in the flat parameters; a weight is [outputs, inputs] */
    tg_tensor sum, active;      /* before and after tanh, kept for the backward pass; hidden layers only */
} layer;

/* All parameters lie in one flat tensor, so that one call of adamw updates them. */
typedef struct network {
    layer layers[HEADS][LAYERS];
    int64_t parameter_count;
    mirrored parameters, gradients, m, v, step;
    tg_tensor scratch[2];
} network;

void network_create(runner *r, network *net, int64_t width, int64_t most_rows, uint64_t *random);
/* y is [rows, ACTIONS] for the actor, and [rows, 1] for the critic. */
void network_forward(runner *r, network *net, int head, const tg_tensor *x, tg_tensor *y);
/* Sets the head's gradients. It follows a forward pass on the same x. */
void network_backward(runner *r, network *net, int head, const tg_tensor *x, const tg_tensor *dy);
void network_step(runner *r, network *net, double learning_rate);

/* A layer's part of the flat parameters, or of their gradients. */
tg_tensor weight_in(const tg_tensor *flat, const layer *l);
tg_tensor bias_in(const tg_tensor *flat, const layer *l);

#endif
