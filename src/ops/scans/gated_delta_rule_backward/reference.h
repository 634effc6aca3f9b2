/* What the backward pass's kernels are judged by. */
#ifndef TILEGYM_OPS_GATED_DELTA_RULE_BACKWARD_REFERENCE_H
#define TILEGYM_OPS_GATED_DELTA_RULE_BACKWARD_REFERENCE_H

#include <tilegym/op.h>

void tgi_delta_rule_gradients(const tg_problem *p);
tg_tolerance tgi_delta_rule_gradients_error(const tg_problem *p, int output);

#endif
