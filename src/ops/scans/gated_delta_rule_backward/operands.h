/* The places of gated_delta_rule_backward's operands. */
#ifndef TILEGYM_OPS_GATED_DELTA_RULE_BACKWARD_OPERANDS_H
#define TILEGYM_OPS_GATED_DELTA_RULE_BACKWARD_OPERANDS_H

#include "scans/gated_delta_rule/schema.h"

enum { GRAD = BETA + 1, INITIAL_STATE, OFFSETS, GRAD_FINAL_STATE };
enum { DQ, DK, DV, DG, DBETA, DINITIAL_STATE };

#endif
