#include "ppo.h"

#include "random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/inspect.h>

const ppo_settings PPO_SMALL = {
    .carts = 32, .steps = 128, .epochs = 6, .minibatch = 256, .width = 64, .learning_rate = 1e-3};
const ppo_settings PPO_LARGE = {
    .carts = 1024, .steps = 64, .epochs = 1, .minibatch = 4096, .width = 1048, .learning_rate = 3e-5};

/* The critic sees rewards scaled down, which keeps its values within a few units. */
static const float DISCOUNT = 0.99f, TRACE_DECAY = 0.95f, REWARD = 0.02f;

static int played_count(const ppo *t) { return t->settings.carts * t->settings.steps; }

static void create_minibatch(runner *r, minibatch *b, int rows) {
    b->state = runner_mirrored(r, TG_F32, rows, OBSERVATIONS);
    b->action = runner_mirrored(r, TG_I32, rows, 0);
    b->old_log_prob = runner_mirrored(r, TG_F32, rows, 0);
    b->advantage = runner_mirrored(r, TG_F32, rows, 0);
    b->target = runner_mirrored(r, TG_F32, rows, 0);
    b->loss = runner_mirrored(r, TG_F32, rows, 0);
    b->logits = runner_tensor(r, r->device, TG_F32, rows, ACTIONS);
    b->dlogits = runner_tensor(r, r->device, TG_F32, rows, ACTIONS);
    b->value = runner_tensor(r, r->device, TG_F32, rows, 1);
    b->dvalue = runner_tensor(r, r->device, TG_F32, rows, 1);
}

tg_status ppo_create(ppo *t, const ppo_settings *settings, tg_device device, uint64_t seed) {
    *t = (ppo){.settings = *settings, .random = seed, .run.device = device};
    runner *r = &t->run;
    const tg_op *from_plugin;
    if (tg_op_find("ppo_loss", &from_plugin) != TG_OK)
        runner_note(r, tg_register(&ppo_ops));
    int carts = settings->carts, rows = settings->minibatch;
    t->carts = calloc((size_t)carts, sizeof *t->carts);
    t->played = calloc((size_t)played_count(t), sizeof *t->played);
    if (!t->carts || !t->played)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "could not allocate %d timesteps", played_count(t));
    for (int i = 0; i < carts; i++)
        t->carts[i] = cartpole_start(&t->random);
    network_create(r, &t->net, settings->width, carts > rows ? carts : rows, &t->random);
    t->states = runner_mirrored(r, TG_F32, carts, OBSERVATIONS);
    t->log_probs = runner_mirrored(r, TG_F32, carts, ACTIONS);
    t->values = runner_mirrored(r, TG_F32, carts, 1);
    create_minibatch(r, &t->batch, rows);
    return runner_verdict(&t->run);
}

void ppo_destroy(ppo *t) {
    runner_release(&t->run);
    free(t->carts);
    free(t->played);
}

static void shuffle(ppo *t) {
    for (int last = played_count(t) - 1; last > 0; last--) {
        timestep *other = &t->played[(int)(uniform(&t->random) * (last + 1))], kept = *other;
        *other = t->played[last];
        t->played[last] = kept;
    }
}

/* ---- Playing ---- */

static void consult_network(ppo *t) {
    runner *r = &t->run;
    for (int i = 0; i < t->settings.carts; i++)
        memcpy(floats(&t->states) + i * OBSERVATIONS, t->carts[i].state, sizeof t->carts[i].state);
    upload(r, &t->states);
    network_forward(r, &t->net, ACTOR, &t->states.device, &t->log_probs.device);
    RUN(r, "log_softmax", .in = {&t->log_probs.device}, .out = {&t->log_probs.device});
    network_forward(r, &t->net, CRITIC, &t->states.device, &t->values.device);
    download(r, &t->log_probs);
    download(r, &t->values);
}

static timestep act(ppo *t, int index) {
    cartpole *cart = &t->carts[index];
    const float *log_probs = floats(&t->log_probs) + index * ACTIONS;
    int action = uniform(&t->random) < expf(log_probs[PUSH_LEFT]) ? PUSH_LEFT : PUSH_RIGHT;
    timestep step = {.action = action, .log_prob = log_probs[action], .value = floats(&t->values)[index]};
    memcpy(step.state, cart->state, sizeof step.state);
    step.outcome = cartpole_step(cart, action);
    if (step.outcome != BALANCING) {
        t->returns[t->episodes++ % JUDGED_EPISODES] = cart->steps;
        *cart = cartpole_start(&t->random);
    }
    return step;
}

/* Generalised advantage estimation. A pole that ran out of time is taken to be worth what it was before. */
static void estimate_advantages(ppo *t, int index) {
    float next_value = floats(&t->values)[index], next_advantage = 0;
    for (int moment = t->settings.steps - 1; moment >= 0; moment--) {
        timestep *step = &t->played[moment * t->settings.carts + index];
        if (step->outcome != BALANCING) {
            next_value = step->outcome == FELL ? 0 : step->value;
            next_advantage = 0;
        }
        step->advantage = REWARD + DISCOUNT * (next_value + TRACE_DECAY * next_advantage) - step->value;
        next_value = step->value;
        next_advantage = step->advantage;
    }
}

tg_status ppo_play(ppo *t) {
    timestep *next = t->played;
    for (int moment = 0; moment < t->settings.steps && t->run.status == TG_OK; moment++) {
        consult_network(t);
        for (int i = 0; i < t->settings.carts; i++)
            *next++ = act(t, i);
    }
    consult_network(t);
    for (int i = 0; i < t->settings.carts; i++)
        estimate_advantages(t, i);
    shuffle(t);
    t->timesteps += played_count(t);
    return runner_verdict(&t->run);
}

double ppo_mean_return(const ppo *t) {
    double total = 0;
    for (int i = 0; i < JUDGED_EPISODES; i++)
        total += t->returns[i];
    return total / fmax(1, fmin((double)t->episodes, JUDGED_EPISODES));
}

bool ppo_is_solved(const ppo *t) {
    return t->episodes >= JUDGED_EPISODES && ppo_mean_return(t) >= SOLVED_RETURN;
}

/* ---- Learning ---- */

static void load_minibatch(runner *r, minibatch *b, const timestep *steps, int rows) {
    double mean = 0, variance = 0;
    for (int i = 0; i < rows; i++)
        mean += steps[i].advantage / (double)rows;
    for (int i = 0; i < rows; i++)
        variance += pow(steps[i].advantage - mean, 2) / rows;
    for (int i = 0; i < rows; i++) {
        memcpy(floats(&b->state) + i * OBSERVATIONS, steps[i].state, sizeof steps[i].state);
        ((int32_t *)b->action.host.data)[i] = steps[i].action;
        floats(&b->old_log_prob)[i] = steps[i].log_prob;
        floats(&b->advantage)[i] = (float)((steps[i].advantage - mean) / (sqrt(variance) + 1e-8));
        floats(&b->target)[i] = steps[i].value + steps[i].advantage;
    }
    const mirrored *inputs[] = {&b->state, &b->action, &b->old_log_prob, &b->advantage, &b->target};
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++)
        upload(r, inputs[i]);
}

static tg_tensor as_vector(const tg_tensor *column) {
    return tg_view(column->data, TG_F32, column->device, 1, column->shape);
}

tg_status ppo_differentiate(ppo *t, int first) {
    runner *r = &t->run;
    minibatch *b = &t->batch;
    load_minibatch(r, b, t->played + first, t->settings.minibatch);
    tg_tensor value = as_vector(&b->value), dvalue = as_vector(&b->dvalue);

    network_forward(r, &t->net, ACTOR, &b->state.device, &b->logits);
    network_forward(r, &t->net, CRITIC, &b->state.device, &b->value);
    RUN(r, "ppo_loss",
        .in = {&b->logits, &b->action.device, &b->old_log_prob.device, &b->advantage.device, &value,
               &b->target.device},
        .out = {&b->loss.device, &b->dlogits, &dvalue},
        .attrs = {tg_float("scale", 1.0 / t->settings.minibatch)});
    network_backward(r, &t->net, ACTOR, &b->state.device, &b->dlogits);
    network_backward(r, &t->net, CRITIC, &b->state.device, &b->dvalue);
    return runner_verdict(&t->run);
}

tg_status ppo_loss(ppo *t, double *loss) {
    download(&t->run, &t->batch.loss);
    *loss = 0;
    for (int i = 0; i < t->settings.minibatch; i++)
        *loss += floats(&t->batch.loss)[i];
    return runner_verdict(&t->run);
}

tg_status ppo_learn(ppo *t) {
    const ppo_settings *s = &t->settings;
    for (int epoch = 0; epoch < s->epochs; epoch++) {
        if (epoch > 0)
            shuffle(t);
        for (int first = 0; first + s->minibatch <= played_count(t); first += s->minibatch) {
            ppo_differentiate(t, first);
            network_step(&t->run, &t->net, s->learning_rate);
        }
    }
    return runner_verdict(&t->run);
}
