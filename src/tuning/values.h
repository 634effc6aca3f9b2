/* The tuner's test data, and how it judges an answer. All tensors here are on the host. */
#ifndef TILEGYM_TUNING_VALUES_H
#define TILEGYM_TUNING_VALUES_H

#include <tilegym/op.h>

/* Fills all the memory that the tensor spans, gaps too: floats of deviation 1, or small integers. */
void tgi_fill_at_random(const tg_tensor *tensor, uint64_t seed);

/* The op's, or the default that <tilegym/op.h> states. */
tg_tolerance tgi_tolerance_of(const tg_problem *problem, int output);

/* For two answers of one layout, each allowed that tolerance and its own rounding. Fails with TG_ERR_RUNTIME
 * at the first element where they are further apart. */
tg_status tgi_compare_answers(const tg_tensor *got, const tg_tensor *right, tg_tolerance tolerance);

#endif
