#ifndef TILEGYM_OPS_GATED_DELTA_RULE_BACKWARD_REFERENCE_H
#define TILEGYM_OPS_GATED_DELTA_RULE_BACKWARD_REFERENCE_H

#include <tilegym/op.h>

void tgi_delta_rule_gradients(const tg_problem *p);

#endif
