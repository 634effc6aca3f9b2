/* Brings a checkpoint's weights to the device, in the types that the model has chosen. */
#ifndef LLM_LOAD_H
#define LLM_LOAD_H

#include "weights.h"

bool weights_load(const weights *w, tg_stream stream);

#endif
