/* Random weights, for measuring speed. */
#ifndef LLM_NOISE_H
#define LLM_NOISE_H

#include "weights.h"

bool weights_randomize(const weights *w, tg_stream stream);

#endif
