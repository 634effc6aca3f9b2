/* Proximal policy optimisation on CartPole. The carts run on the host, and the network on any device. */
#ifndef PPO_PPO_H
#define PPO_PPO_H

#include "cartpole.h"
#include "network.h"

/* The task counts as solved once so many episodes in a row have this mean return. */
enum { JUDGED_EPISODES = 100, SOLVED_RETURN = 475 };

typedef struct ppo_settings {
    int carts, steps;      /* an iteration plays carts * steps timesteps, */
    int epochs, minibatch; /* and learns from them so often, so many at a time */
    int width;             /* of the hidden layers */
    double learning_rate;
} ppo_settings;

extern const ppo_settings PPO_SMALL; /* solves the task */
extern const ppo_settings PPO_LARGE; /* a workload: 65,536 timesteps and 2.2 million parameters */

extern const tg_table ppo_ops;

typedef struct timestep {
    float state[OBSERVATIONS];
    int32_t action;
    cartpole_outcome outcome;
    float log_prob, value, advantage;
} timestep;

typedef struct minibatch {
    mirrored state, action, old_log_prob, advantage, target, loss;
    tg_tensor logits, value, dlogits, dvalue;
} minibatch;

typedef struct ppo {
    ppo_settings settings;
    uint64_t random;
    runner run;
    network net;
    cartpole *carts;
    timestep *played;
    mirrored states, log_probs, values; /* of all carts at one moment */
    minibatch batch;
    int64_t timesteps, episodes;
    int returns[JUDGED_EPISODES];
} ppo;

/* Destroy it whatever the result. Failures are in tg_last_error(). */
tg_status ppo_create(ppo *trainer, const ppo_settings *settings, tg_device device, uint64_t seed);
void ppo_destroy(ppo *trainer);

/* An iteration is these two. Playing leaves the timesteps shuffled. */
tg_status ppo_play(ppo *trainer);
tg_status ppo_learn(ppo *trainer);
/* Loads the minibatch of the played timesteps that starts at `first`, and sets the network's gradients. */
tg_status ppo_differentiate(ppo *trainer, int first);
/* The mean loss of that minibatch. */
tg_status ppo_loss(ppo *trainer, double *loss);

/* Over the latest JUDGED_EPISODES episodes, or as many as there have been. */
double ppo_mean_return(const ppo *trainer);
bool ppo_is_solved(const ppo *trainer);

#endif
