/* Judges what a call left in its operands. */
#ifndef TILEGYM_HARNESS_JUDGE_VERIFY_H
#define TILEGYM_HARNESS_JUDGE_VERIFY_H

#include "harness/operands/operands.h"
#include "measure/bounds.h"
#include <tilegym/expect.h>

/* Checks a copy after the call has run on it and its stream was synchronised: the outputs against the
 * reference, no poison left anywhere, guards and inputs untouched. A case in place must have run exactly once
 * since its reset. The reference
 * takes about `effort` steps. A wrong result is TG_ERR_RUNTIME, and tg_last_error() explains it in several
 * lines. */
tg_status tgh_verify(const tgh_operands *operands, size_t copy, int64_t effort);
/* The same, and it raises `most` to the shares of the bounds that the outputs take. */
tg_status tgh_verify_with_shares(const tgh_operands *operands, size_t copy, int64_t effort, tgi_shares *most);

/* The same for the first copy, against known outputs in place of the reference's. */
tg_status tgh_verify_known(const tgh_operands *operands, const tg_known_answer *answer);

#endif
