/* The reference's answers in f64: for a whole problem, or for slices along its independent extents. */
#ifndef TILEGYM_HARNESS_OPERANDS_ORACLE_H
#define TILEGYM_HARNESS_OPERANDS_ORACLE_H

#include "harness/cases/call.h"

enum { TGH_MAX_SLICES = 16 };

typedef struct tgh_answer {
    tg_tensor got;  /* a view of the problem's own output */
    tg_tensor want; /* f64, contiguous, of the same shape */
    tg_tolerance tolerance;
} tgh_answer;

typedef struct tgh_oracle {
    int64_t effort; /* 0 while it is empty */
    bool is_whole;
    int slices;
    tgh_answer answer[TGH_MAX_SLICES][TG_MAX_OUTPUTS];
    double typical[TG_MAX_OUTPUTS]; /* the root mean square of each output's finite answers */
} tgh_oracle;

/* Runs the reference on a problem of host tensors, for about `effort` steps. The oracle starts zeroed. */
tg_status tgh_oracle_ask(tgh_oracle *oracle, const tg_problem *problem, int64_t effort, uint64_t seed);
void tgh_oracle_clear(tgh_oracle *oracle);

#endif
