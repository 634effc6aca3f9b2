/* Random numbers, and the values that the inputs of a check or a timing are filled with. */
#ifndef TILEGYM_MEASURE_DATA_H
#define TILEGYM_MEASURE_DATA_H

#include <tilegym/op.h>

/* SplitMix64, whose state may start at any value. */
static inline uint64_t tgi_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
static inline int64_t tgi_random_below(uint64_t *state, int64_t limit) {
    return (int64_t)(tgi_random(state) % (uint64_t)limit);
}

static inline bool tgi_is_float(tg_dtype dtype) {
    return TG_TYPE(dtype) & (TG_FLOATS | TG_FP8S | TG_TYPE(TG_F64));
}

/* Whether an answer of this type is a real number, rounded. Other types hold exact answers. */
static inline bool tgi_is_rounded(tg_dtype dtype) {
    return tgi_is_float(dtype) || TG_TYPE(dtype) & (TG_INT8S | TG_TYPE(TG_F8E8M0));
}

typedef enum tgi_data {
    TGI_NORMAL, /* bell-shaped around 0, with a deviation of 1 */
    TGI_SMALL,  /* the same over 1024 */
    TGI_WIDE,   /* times 32 */
    TGI_OFFSET, /* around a value far from 0 */
    TGI_MASKED, /* rows that are partly or wholly -inf */
    TGI_LOWEST, /* the same with the type's lowest finite value */
    TGI_INF,    /* a few infinities of either sign */
    TGI_NAN,    /* a few NaNs */
    TGI_DATA_KINDS,
} tgi_data;

/* Fills a contiguous host tensor. Integers cover their type's range, but TGI_SMALL ones are 0 to 7. Three
 * bools in four are true. */
void tgi_fill(const tg_tensor *tensor, tgi_data data, uint64_t seed);
/* The seed of one input's values. */
uint64_t tgi_input_seed(uint64_t seed, int input);
/* Has the op's `fill`s edit the random inputs of `problem`. `given` has them as a caller passes them. */
void tgi_make_inputs_valid(const tg_problem *problem, const tg_tensor *given, uint64_t seed);

/* Repeats the first `period` bytes up to `bytes`. */
void tgi_repeat(void *memory, size_t period, size_t bytes);
/* What a store to that type would keep. */
double tgi_round(tg_dtype dtype, double value);

#endif
