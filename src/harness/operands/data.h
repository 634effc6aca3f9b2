/* Random numbers, and the values that inputs are filled with. */
#ifndef TILEGYM_HARNESS_OPERANDS_DATA_H
#define TILEGYM_HARNESS_OPERANDS_DATA_H

#include "harness/cases/case.h"

/* SplitMix64, whose state may start at any value. */
static inline uint64_t tgh_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
static inline int64_t tgh_random_below(uint64_t *state, int64_t limit) {
    return (int64_t)(tgh_random(state) % (uint64_t)limit);
}

/* Fills a contiguous host tensor. Integers are 0 to 7, and three bools in four are true. */
void tgh_fill(const tg_tensor *tensor, tgh_data data, uint64_t seed);
/* Repeats the first `period` bytes up to `bytes`. */
void tgh_repeat(void *memory, size_t period, size_t bytes);
/* What a store to that type would keep. */
double tgh_round(tg_dtype dtype, double value);

#endif
