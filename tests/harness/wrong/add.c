#include "wrong.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct operands {
    tg_tensor a, b, y;
} operands;

static operands of(const tg_problem *p) { return (operands){*p->in[0], *p->in[1], *p->out[0]}; }

static int64_t count(const tg_problem *p) { return tg_element_count(p->out[0]); }

static void add_first(operands o, int64_t elements) {
    for (int64_t i = 0; i < elements; i++)
        tg_set(&o.y, i, tg_get(&o.a, i) + tg_get(&o.b, i));
}

static void add(operands o) { add_first(o, tg_element_count(&o.y)); }

#define ADD_AS(fault, expression)                                                                            \
    static double value_##fault(double a, double b, double old) {                                            \
        (void)a, (void)b, (void)old;                                                                         \
        return expression;                                                                                   \
    }                                                                                                        \
    HOST_BACKEND(add, fault, map(of(p), value_##fault))

static void map(operands o, double (*value)(double a, double b, double old)) {
    for (int64_t i = 0; i < tg_element_count(&o.y); i++)
        tg_set(&o.y, i, value(tg_get(&o.a, i), tg_get(&o.b, i), tg_get(&o.y, i)));
}

HOST_BACKEND(add, right_add, add(of(p)));

/* ---- Values ---- */

HOST_BACKEND(add, writes_nothing, );
HOST_BACKEND(add, skips_last_tile, add_first(of(p), count(p) > 64 ? count(p) / 64 * 64 : count(p)));
ADD_AS(writes_zeros, 0);
ADD_AS(needs_positive_inputs, fabs(a) + b);
ADD_AS(reads_its_output, 0 * old + a + b);
ADD_AS(swallows_nan, isnan(a) ? b : a + b);

static void spoil_one(const tg_problem *p, double factor) {
    add(of(p));
    if (count(p) > 8000)
        tg_set(p->out[0], 5432, tg_get(p->out[0], 5432) * factor);
}
HOST_BACKEND(add, one_wrong_element, spoil_one(p, 1.02));
HOST_BACKEND(add, one_nan, spoil_one(p, NAN));

static void truncate_to_bf16(operands o) {
    for (int64_t i = 0; i < tg_element_count(&o.y); i++) {
        int exponent;
        double sum = tg_get(&o.a, i) + tg_get(&o.b, i), fraction = frexp(sum, &exponent);
        tg_set(&o.y, i, o.y.dtype == TG_BF16 ? ldexp(trunc(fraction * 256) / 256, exponent) : sum);
    }
}
HOST_BACKEND(add, rounds_toward_zero, truncate_to_bf16(of(p)));

/* ---- Layouts ---- */

static operands with_unit_stride(operands o) {
    if (o.a.rank && o.a.stride[o.a.rank - 1] == 2)
        o.a.stride[o.a.rank - 1] = 1;
    return o;
}
HOST_BACKEND(add, ignores_a_stride, add(with_unit_stride(of(p))));

static operands with_one_row_stride(operands o) {
    if (o.b.rank == 2 && o.a.stride[0] > 0 && o.b.stride[0] > o.a.stride[0] && o.a.stride[1] == o.b.stride[1])
        o.b.stride[0] = o.a.stride[0];
    return o;
}
HOST_BACKEND(add, shares_a_stride, add(with_one_row_stride(of(p))));

static operands with_merged_axes(operands o) {
    if (o.a.rank > 2 && o.a.stride[0] > o.a.stride[1] && o.a.stride[1] > 0)
        o.a.stride[0] = o.a.stride[1] * o.a.shape[1];
    return o;
}
HOST_BACKEND(add, merges_gapped_axes, add(with_merged_axes(of(p))));

static operands with_positive_strides(operands o) {
    for (int axis = 0; axis < o.a.rank; axis++)
        o.a.stride[axis] = llabs(o.a.stride[axis]);
    return o;
}
HOST_BACKEND(add, drops_a_strides_sign, add(with_positive_strides(of(p))));

static operands with_short_strides(operands o) {
    for (int axis = 0; axis < o.a.rank; axis++)
        if (o.a.stride[axis] > 0)
            o.a.stride[axis] &= INT32_MAX;
    return o;
}
HOST_BACKEND(add, has_32_bit_strides, add(with_short_strides(of(p))));

static operands with_aligned_b(operands o) {
    if ((uintptr_t)o.a.data % 16 == 0)
        o.b.data = (char *)o.b.data - (uintptr_t)o.b.data % 16;
    return o;
}
HOST_BACKEND(add, checks_one_alignment, add(with_aligned_b(of(p))));

static void copy_then_add(operands o) {
    for (int64_t i = 0; i < tg_element_count(&o.y); i++)
        tg_set(&o.y, i, tg_get(&o.a, i));
    add((operands){o.y, o.b, o.y});
}
HOST_BACKEND(add, breaks_in_place, copy_then_add(of(p)));

/* ---- Memory ---- */

/* The element `distance` places after the first one in memory, of a vector only. */
static void touch(const tg_problem *p, const tg_tensor *tensor, int64_t distance, bool writes) {
    add(of(p));
    if (tensor->rank == 1 && writes)
        tg_set(tensor, distance, 1);
    else if (tensor->rank == 1)
        tg_get(tensor, distance);
}
HOST_BACKEND(add, reads_past_the_end, touch(p, p->in[0], count(p), false));
HOST_BACKEND(add, writes_past_the_end, touch(p, p->out[0], count(p), true));
HOST_BACKEND(add, writes_before_the_start, touch(p, p->out[0], -1, true));
HOST_BACKEND(add, edits_its_input, touch(p, p->in[1], 0, true));

static void fill_row_padding(operands o) {
    add(o);
    if (o.y.rank > 1 && o.y.stride[o.y.rank - 1] == 1 && o.y.stride[o.y.rank - 2] > tg_cols(&o.y))
        tg_set_at(&o.y, 0, tg_cols(&o.y), 0);
}
HOST_BACKEND(add, writes_between_rows, fill_row_padding(of(p)));

static void use_workspace(const tg_problem *p, const float *slot) {
    add(of(p));
    tg_set(p->out[0], 0, tg_get(p->out[0], 0) + *slot);
}
HOST_BACKEND(add, trusts_its_workspace, use_workspace(p, workspace));
/* As a counter of arrivals does, which its last block resets for the next launch. */
HOST_BACKEND(add, clears_its_workspace_late, use_workspace(p, workspace); *(float *)workspace = 0);
HOST_BACKEND(add, overruns_its_workspace, add(of(p)); ((float *)workspace)[WORKSPACE_FLOATS] = 0);

/* ---- From one run to the next ---- */

/* Right whenever the memory is new, and then it keeps that answer. */
static void remember(operands o) {
    static struct {
        const void *key;
        int64_t count;
        double first;
    } last;
    add(o);
    if (last.key == o.y.data && last.count == tg_element_count(&o.y))
        tg_set(&o.y, 0, last.first);
    last.key = o.y.data;
    last.count = tg_element_count(&o.y);
    last.first = tg_get(&o.y, 0);
}
HOST_BACKEND(add, returns_previous_answer, remember(of(p)));

/* By one unit in the last place, which is within the tolerance. */
static void wobble(operands o) {
    static unsigned runs;
    add(o);
    if (o.y.dtype == TG_F32 && runs++ % 2)
        tg_set(&o.y, 0, nextafterf((float)tg_get(&o.y, 0), 0));
}
HOST_BACKEND(add, varies_between_runs, wobble(of(p)));

/* ---- No answer at all ---- */

HOST_BACKEND(add, aborts_on_seven, if (count(p) == 7) abort(); add(of(p)));
HOST_BACKEND(add, exits_quietly, _exit(0));
HOST_BACKEND(add, hangs, pause());

static tg_status decline(tg_planner *planner, const tg_problem *p) {
    (void)p;
    return tg_decline(planner, "not today");
}
TG_IMPL(add, declines_everything, .plan = decline, .toolchain = TG_TOOLCHAIN_HOST);
