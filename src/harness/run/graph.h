/* A run by way of a CUDA graph. Work that a backend puts on another stream is missing from the replay. */
#ifndef TILEGYM_HARNESS_RUN_GRAPH_H
#define TILEGYM_HARNESS_RUN_GRAPH_H

#include "harness/operands/operands.h"

/* Captures the plan, resets the operands, and replays it on call->stream. */
tg_status tgh_replay(const tg_plan *plan, const tg_call *call, tgh_operands *operands);

#endif
