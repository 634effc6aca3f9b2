/* Guesses, from the sizes that a program has met, which others it will, and has their kernels compiled. No
 * plan depends on any of this. */
#ifndef TILEGYM_DISPATCH_AHEAD_GUESS_H
#define TILEGYM_DISPATCH_AHEAD_GUESS_H

#include "dispatch/ahead/sizes.h"

/* For a call that is about to be planned. It need not be valid. */
void tgi_look_ahead(const tgi_registered_op *op, const tg_call *call);
/* The program has had these sizes of the call made ready, so they are no ground for a guess. */
void tgi_note_ready(const tgi_registered_op *op, const tg_call *call, const tg_problem *problem,
                    const tgi_size_range *range);

#endif
