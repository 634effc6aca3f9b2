/* copy, and transpose, which is a copy from a view with two axes swapped. */
#include "common/family.h"

#define INTEGERS (TG_INDICES | TG_TYPE(TG_BOOL))
#define ANY_TYPE (TG_FLOATS | TG_FP8S | TG_TYPE(TG_F8E8M0) | TG_INT8S | TG_PAIRS | INTEGERS)

static bool holds_integers(const tg_tensor *tensor) { return TG_TYPE(tensor->dtype) & INTEGERS; }

/* A double cannot hold every i64, so those bypass tg_get and tg_set. */
static int64_t *i64_at(const tg_tensor *tensor, int64_t index) { return tg_address_of(tensor, index); }

static void copy_integer(const tg_tensor *x, const tg_tensor *y, int64_t i) {
    int64_t value = x->dtype == TG_I64 ? *i64_at(x, i) : (int64_t)tg_get(x, i);
    if (y->dtype == TG_I64)
        *i64_at(y, i) = value;
    else
        tg_set(y, i, y->dtype == TG_I32 ? (double)value : (double)(float)value);
}

static void copy_elements(const tg_tensor *x, const tg_tensor *y) {
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++) {
        if (holds_integers(x))
            copy_integer(x, y, i);
        else
            tg_set(y, i, TG_TYPE(y->dtype) & TG_INDICES ? trunc(tg_get(x, i)) : tg_get(x, i));
    }
}

static tg_status check(const tg_problem *p) {
    tg_dtype from = p->in[0]->dtype, to = p->out[0]->dtype;
    if (from == to || !((TG_TYPE(from) | TG_TYPE(to)) & TG_PAIRS))
        return TG_OK;
    return tg_fail(TG_ERR_DTYPE, "x is %s and y is %s; pairs are copied only to their own type",
                   tg_dtype_name(from), tg_dtype_name(to));
}

TG_TILE_KERNEL(copy);
TG_TILE_KERNEL(copy_integers);
TG_TILE_KERNEL(copy_integers_to_floats);
TG_TILE_KERNEL(copy_floats_to_integers);

static tg_status plan_between(tg_planner *planner, const tg_tensor *x, const tg_tensor *y) {
    tg_arg from = tg_arg_view(x), to = tg_arg_view(y);
    if (!holds_integers(y))
        return tg_plan_elementwise(
            planner, holds_integers(x) ? &copy_integers_to_floats_kernel : &copy_kernel, TG_ARGS(from, to));
    int bits = y->dtype == TG_BOOL ? 1 : 8 * (int)tg_dtype_size(y->dtype);
    return tg_plan_elementwise(planner,
                               holds_integers(x) ? &copy_integers_kernel : &copy_floats_to_integers_kernel,
                               TG_ARGS(from, to, tg_arg_const(bits)));
}

static void reference(const tg_problem *p) { copy_elements(p->in[0], p->out[0]); }
static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_between(planner, p->in[0], p->out[0]);
}

TG_OP(
    copy,
    .doc =
        "y = x, between any types and strides. A float becomes an i32 or i64 by dropping its fraction; it "
        "saturates, and NaN gives 0. An i64 saturates in an i32 too, and becomes a float by way of f32. "
        "Whatever is not zero becomes true. A value too large for fp8 becomes its greatest, but an infinity "
        "stays one in e5m2 and is NaN in e4m3. i8, u8 and e8m0 take their nearest value. Pairs go only to "
        "their own type.",
    .inputs = {{"x", "[...]", ANY_TYPE}}, .outputs = {{"y", "[...]", ANY_TYPE, "x", .in_place = "x"}},
    .check = check, .reference = reference, .backward = "copy grad=x dx=y", .splits = "...",
    .independent = "...", .error = tgi_no_error,
    .cases = TG_LINES("shape=7,72x136", "dtype=f32,i64 shape=33x72 y.dtype=f16,bf16,e4m3,e5m2,i32,bool",
                      "dtype=bf16 shape=33x72 y.dtype=f32,i64 data=wide,inf,nan",
                      "dtype=bf16 shape=33x72 y.dtype=i8,u8,e8m0 data=wide,nan",
                      "dtype=i8,u8,e8m0 shape=33x72 y.dtype=f32"),
    .large_cases = TGI_LARGE_ELEMENTWISE_CASES);
TG_TILE_IMPL(copy, .plan = plan);

static void transpose_reference(const tg_problem *p) {
    tg_tensor turned = tg_swap_axes(p->in[0], -1, -2);
    copy_elements(&turned, p->out[0]);
}

static tg_status plan_transpose(tg_planner *planner, const tg_problem *p) {
    tg_tensor turned = tg_swap_axes(p->in[0], -1, -2);
    return plan_between(planner, &turned, p->out[0]);
}

TG_OP(transpose,
      .doc = "y = x with its last two axes swapped. Given a y of another type, it converts as copy does.",
      .inputs = {{"x", "[..., M, N]", ANY_TYPE}}, .outputs = {{"y", "[..., N, M]", ANY_TYPE, "x"}},
      .check = check, .reference = transpose_reference, .backward = "transpose grad=x dx=y",
      .splits = "... M N", .independent = "... M N", .error = tgi_no_error,
      .cases = TG_LINES("M=80 N=144", "dtype=f32,bf16 batch=2x3 M=1,65 N=7"),
      .large_cases = TG_LINES("dtype=f32 M=23171 N=23171", "dtype=bf16 M=46344 N=46344"));
TG_TILE_IMPL(transpose, .plan = plan_transpose);
