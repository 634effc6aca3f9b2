/* What the elementwise and row ops share in their schemas. */
#ifndef TILEGYM_OPS_COMMON_FAMILY_H
#define TILEGYM_OPS_COMMON_FAMILY_H

#include <float.h>
#include <math.h>
#include <tilegym/tiling.h>

/* Sizes round each tiling's edges. An op adds its own keys, as in TGI_ROW_CASES("weight=1"). */
#define TGI_ELEMENTWISE_CASES(keys) "shape=1,7,4104 " keys, "shape=3x5,33x264,2x3x5x8 " keys
#define TGI_BROADCAST_CASES "shape=33x264 b.shape=264,33x1,1", "shape=4x5x24 a.shape=4x1x24 b.shape=5x1"
#define TGI_ROW_CASES(keys)                                                                                  \
    "batch=37 N=255,264 " keys, "dtype=f16 batch=37 N=1,8 " keys, "dtype=f32 batch=2x3 N=1000 " keys,        \
        "dtype=bf16 batch=3 N=4096,5003,32776 " keys, "dtype=f32 batch=2 N=270000 " keys
#define TGI_LARGE_ELEMENTWISE_CASES TG_LINES("dtype=bf16 shape=58255x36872")
#define TGI_LARGE_ROW_CASES(keys) TG_LINES("dtype=bf16 batch=524289 N=4096 " keys)

#define TGI_EPS_ATTR(default_value, added_to)                                                                \
    {                                                                                                        \
        "eps", TG_ATTR_FLOAT, .fallback.f = (default_value), .max = FLT_MAX, .runtime = true,                \
                              .doc = "Added to " added_to "."                                                \
    }

/* For tg_plan_rows_holding: a tile of an f32 weight or bias takes as many registers as a row does. */
static inline int tgi_held_rows_with(const tg_tensor *weight, const tg_tensor *bias) {
    return (weight && weight->dtype == TG_F32) || (bias && bias->dtype == TG_F32) ? 2 : 1;
}

/* Whether a GPU can move the rows of this view, of rank 2 or more, 16 bytes at a time. */
static inline bool tgi_has_aligned_rows(const tg_tensor *view) {
    tg_layout layout = tg_layout_of(view, false);
    return layout.order == TG_ORDER_ROWS && layout.aligned;
}
/* The same of all the views that are as wide as the first. */
static inline bool tgi_have_aligned_rows(const tg_arg *args) {
    for (const tg_arg *arg = args; arg->kind != TG_ARG_END; arg++)
        if (arg->kind == TG_ARG_VIEW && !arg->absent && tg_cols(&arg->tensor) == tg_cols(&args->tensor) &&
            !tgi_has_aligned_rows(&arg->tensor))
            return false;
    return true;
}

/* The tolerance of an op that only moves values. */
static inline tg_tolerance tgi_no_error(const tg_problem *problem, int output) {
    (void)problem, (void)output;
    return (tg_tolerance){0};
}

/* That of an op with no long sum, for when it has extents that cannot be called independent. */
static inline tg_tolerance tgi_elementwise_error(const tg_problem *problem, int output) {
    (void)problem, (void)output;
    return (tg_tolerance){.relative = tg_sum_error(1)};
}

/* The size of the greatest finite element, for a tolerance. Unlike tg_largest, it reads them all. */
static inline double tgi_largest(const tg_tensor *tensor) {
    double largest = 0;
    for (int64_t i = 0, count = tg_element_count(tensor); i < count; i++) {
        double size = fabs(tg_get(tensor, i));
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    return largest;
}

/* As that type holds it. */
static inline double tgi_rounded(tg_dtype dtype, double value) {
    double storage;
    tg_tensor one = {.data = &storage, .dtype = dtype};
    tg_set(&one, 0, value);
    return tg_get(&one, 0);
}

/* For a reference that has no answer. */
static inline void tgi_fill_with_nan(const tg_problem *problem) {
    for (int output = 0; output < TG_MAX_OUTPUTS; output++)
        for (int64_t i = 0; problem->out[output] && i < tg_element_count(problem->out[output]); i++)
            tg_set(problem->out[output], i, NAN);
}

/* Spreads test indices over 0 to `extent`, and puts the second and third just outside. */
static inline void tgi_fill_indices(const tg_tensor *indices, int64_t extent, uint64_t seed) {
    for (int64_t i = 0, count = tg_element_count(indices); i < count; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        int64_t inside = extent > 0 ? (int64_t)(seed >> 24) % extent : 0;
        tg_set(indices, i, (double)(i == 1 ? -1 : i == 2 ? extent : inside));
    }
}

/* The last input of a backward op that needs no bias, but whose dbias must have the bias's type. */
#define TGI_BIAS_FOR_TYPE(shape, otherwise)                                                                  \
    { "bias", shape, TG_FLOATS, otherwise, .optional = true }
#define TGI_BIAS_FOR_TYPE_DOC " The input bias only gives dbias its type."

#endif
