#include "network.h"

#include "cartpole.h"
#include "random.h"

#include <math.h>

tg_tensor weight_in(const tg_tensor *flat, const layer *l) {
    return tg_view((float *)flat->data + l->weight_at, TG_F32, flat->device, 2,
                   (int64_t[]){l->outputs, l->inputs});
}

tg_tensor bias_in(const tg_tensor *flat, const layer *l) {
    return tg_narrow(flat, 0, l->bias_at, l->outputs);
}

/* Takes the next `count` parameters. Each part starts at a multiple of 16 bytes, for the widest loads. */
static int64_t reserve(network *net, int64_t *end, int64_t count) {
    int64_t start = *end;
    net->parameter_count += count;
    *end += tg_ceil_div(count, 4) * 4;
    return start;
}

/* The actor's last layer starts small, so that the first policy is a fair coin. */
static void randomise(network *net, int head, int depth, uint64_t *random) {
    const layer *l = &net->layers[head][depth];
    double gain = head == ACTOR && depth == LAYERS - 1 ? 0.01 : 1;
    for (int64_t i = 0; i < l->outputs * l->inputs; i++)
        floats(&net->parameters)[l->weight_at + i] =
            uniform_within(random, gain * sqrt(3.0 / (double)l->inputs));
}

void network_create(runner *r, network *net, int64_t width, int64_t most_rows, uint64_t *random) {
    *net = (network){.step = runner_mirrored(r, TG_I64, 1, 0)};
    int64_t end = 0;
    for (int head = 0; head < HEADS; head++) {
        const int64_t sizes[LAYERS + 1] = {OBSERVATIONS, width, width, head == ACTOR ? ACTIONS : 1};
        for (int depth = 0; depth < LAYERS; depth++) {
            layer *l = &net->layers[head][depth];
            *l = (layer){.inputs = sizes[depth], .outputs = sizes[depth + 1]};
            l->weight_at = reserve(net, &end, l->outputs * l->inputs);
            l->bias_at = reserve(net, &end, l->outputs);
            if (depth < LAYERS - 1) {
                l->sum = runner_tensor(r, r->device, TG_F32, most_rows, width);
                l->active = runner_tensor(r, r->device, TG_F32, most_rows, width);
            }
        }
        net->scratch[head] = runner_tensor(r, r->device, TG_F32, most_rows, width);
    }
    net->parameters = runner_mirrored(r, TG_F32, end, 0);
    net->gradients = runner_mirrored(r, TG_F32, end, 0);
    net->m = runner_mirrored(r, TG_F32, end, 0);
    net->v = runner_mirrored(r, TG_F32, end, 0);
    for (int i = 0; r->status == TG_OK && i < HEADS * LAYERS; i++)
        randomise(net, i / LAYERS, i % LAYERS, random);
    upload(r, &net->parameters);
}

static tg_tensor rows_like(const tg_tensor *buffer, const tg_tensor *x) {
    return tg_narrow(buffer, 0, 0, x->shape[0]);
}

static void linear(runner *r, const network *net, const layer *l, const tg_tensor *x, tg_tensor *y) {
    tg_tensor weight = weight_in(&net->parameters.device, l), bias = bias_in(&net->parameters.device, l);
    RUN(r, "matmul", .in = {x, &weight, &bias}, .out = {y}, .attrs = {tg_bool("trans_b", true)});
}

void network_forward(runner *r, network *net, int head, const tg_tensor *x, tg_tensor *y) {
    const layer *l = net->layers[head];
    tg_tensor input = *x;
    for (; l < &net->layers[head][LAYERS - 1]; l++) {
        tg_tensor sum = rows_like(&l->sum, x), active = rows_like(&l->active, x);
        linear(r, net, l, &input, &sum);
        RUN(r, "tanh", .in = {&sum}, .out = {&active});
        input = active;
    }
    linear(r, net, l, &input, y);
}

void network_backward(runner *r, network *net, int head, const tg_tensor *x, const tg_tensor *dy) {
    tg_tensor grad = *dy;
    for (int depth = LAYERS - 1; depth >= 0; depth--) {
        const layer *l = &net->layers[head][depth];
        tg_tensor input = depth ? rows_like(&l[-1].active, x) : *x, by_output = tg_swap_axes(&grad, 0, 1);
        tg_tensor dweight = weight_in(&net->gradients.device, l), dbias = bias_in(&net->gradients.device, l);
        RUN(r, "matmul", .in = {&by_output, &input}, .out = {&dweight});
        RUN(r, "sum", .in = {&by_output}, .out = {&dbias});
        if (depth == 0)
            break;
        tg_tensor weight = weight_in(&net->parameters.device, l), sum = rows_like(&l[-1].sum, x);
        tg_tensor dinput = rows_like(&net->scratch[depth % 2], x);
        RUN(r, "matmul", .in = {&grad, &weight}, .out = {&dinput});
        RUN(r, "tanh_backward", .in = {&dinput, &sum}, .out = {&dinput});
        grad = dinput;
    }
}

void network_step(runner *r, network *net, double learning_rate) {
    ++*(int64_t *)net->step.host.data;
    upload(r, &net->step);
    tg_tensor step = tg_view(net->step.device.data, TG_I64, r->device, 0, NULL);
    tg_tensor *parameters = &net->parameters.device, *m = &net->m.device, *v = &net->v.device;
    RUN(r, "adamw", .in = {parameters, &net->gradients.device, m, v, &step}, .out = {parameters, m, v},
        .attrs = {tg_float("lr", learning_rate), tg_float("eps", 1e-5)});
}
