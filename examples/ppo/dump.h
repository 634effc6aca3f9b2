#ifndef PPO_DUMP_H
#define PPO_DUMP_H

#include "ppo.h"

/* Writes one minibatch, the parameters and their gradients as JSON, for another framework to check. */
tg_status ppo_dump(ppo *trainer, const char *path);

#endif
