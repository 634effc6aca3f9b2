#include "common/activations.h"
#include "common/column_sums.h"
#include "common/family.h"
#include "gradients/matmul_backward/cancelling.h"
#include "gradients/matmul_backward/factors.h"

#include <stdlib.h>

enum { BIAS = B + 1, SCALE_A, SCALE_B, C0 };
enum { DBIAS = DB + 1, DC0 };

static double scale_at(const tg_problem *p, int64_t row, int64_t col) {
    return (p->in[SCALE_A] ? tg_get(p->in[SCALE_A], row) : 1) *
           (p->in[SCALE_B] ? tg_get(p->in[SCALE_B], col) : 1);
}

/* The gradient of what the activation gets. */
static double before_activation(const tg_problem *p, double grad, int64_t row, int64_t col) {
    int kind = (int)tg_attr_int(p, "activation");
    double sum = 0;
    if (kind == TGI_IDENTITY)
        return grad;
    for (int64_t k = 0; k < tg_cols(p->in[A]); k++)
        sum += tg_get_at(p->in[A], row, k) * tg_get_at(p->in[B], k, col);
    sum = tg_attr_float(p, "alpha") * sum * scale_at(p, row, col) +
          (p->in[BIAS] ? tg_get(p->in[BIAS], col) : 0);
    if (tgi_addend(p, C0))
        sum += tg_attr_float(p, "beta") * tg_get_at(p->in[C0], row, col);
    return exact_activation_backward(kind, grad, sum);
}

/* Test data: a slope can underflow in f32 and not in double, and an infinity times that is NaN in one alone.
 */
static void fill_grad(const tg_problem *p, const tg_tensor *grad, uint64_t seed) {
    (void)seed;
    if (tg_attr_int(p, "activation") == TGI_RELU)
        return;
    for (int64_t i = 0, n = tg_cols(grad), count = tg_element_count(grad); i < count; i++)
        if (isinf(tg_get(grad, i)) && fabs(before_activation(p, 1, i / n, i % n)) < 0x1p-100)
            tg_set(grad, i, 1);
}

/* The scale that lies along the sum of da or of db. It may be NULL. */
static const tg_tensor *scale_along(const tg_problem *p, int output) {
    return p->in[output == DA ? SCALE_B : SCALE_A];
}

/* A scale that varies along the sum must be rounded into the gradient. Any other multiplies the sums. */
static bool rounds_scale(const tg_problem *p, int output) {
    const tg_tensor *along = output <= DB && p->out[output] ? scale_along(p, output) : NULL;
    return along && (along->stride[0] != 0 || along->shape[0] == 0);
}

/* Where the terms of a sum cancel, their rounding is most of what is left, so the reference rounds too. */
static double scaled(const tg_problem *p, int output, double grad, int64_t row, int64_t col) {
    if (!rounds_scale(p, output))
        return grad * scale_at(p, row, col);
    const tg_tensor *across = scale_along(p, output == DA ? DB : DA);
    float product = (float)(grad * tg_get(scale_along(p, output), output == DA ? col : row));
    grad = tgi_rounded(p->in[GRAD]->dtype, product);
    return across ? grad * tg_get(across, output == DA ? row : col) : grad;
}

static void set_da(const tg_problem *p, const double *grads) {
    int64_t n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t i = 0; i < tg_element_count(p->out[DA]); i++) {
        double sum = 0;
        for (int64_t col = 0, row = i / k; col < n; col++)
            sum += scaled(p, DA, grads[row * n + col], row, col) * tg_get_at(p->in[B], i % k, col);
        tg_set(p->out[DA], i, tg_attr_float(p, "alpha") * sum);
    }
}

static void set_db(const tg_problem *p, const double *grads) {
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N");
    for (int64_t i = 0; i < tg_element_count(p->out[DB]); i++) {
        double sum = 0;
        for (int64_t row = 0, col = i % n; row < m; row++)
            sum += scaled(p, DB, grads[row * n + col], row, col) * tg_get_at(p->in[A], row, i / n);
        tg_set(p->out[DB], i, tg_attr_float(p, "alpha") * sum);
    }
}

static void reference(const tg_problem *p) {
    int64_t count = tg_element_count(p->in[GRAD]), n = tg_dim(p, "N");
    double *grads = calloc((size_t)count + 1, sizeof *grads);
    if (!grads) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        grads[i] =
            tgi_rounded(p->in[GRAD]->dtype, before_activation(p, tg_get(p->in[GRAD], i), i / n, i % n));
    if (p->out[DA])
        set_da(p, grads);
    if (p->out[DB])
        set_db(p, grads);
    for (int64_t col = 0; p->out[DBIAS] && col < n; col++) {
        double sum = 0;
        for (int64_t i = col; i < count; i += n)
            sum += grads[i];
        tg_set(p->out[DBIAS], col, sum);
    }
    for (int64_t i = 0; p->out[DC0] && i < count; i++)
        tg_set(p->out[DC0], i, tg_attr_float(p, "beta") * grads[i]);
    free(grads);
}

/* Each rounding of the gradient may go the other way than the reference's. */
static tg_tolerance error(const tg_problem *p, int output) {
    tg_dtype dtype = p->in[GRAD]->dtype;
    bool is_activated = tg_attr_int(p, "activation") != TGI_IDENTITY;
    int roundings = is_activated + rounds_scale(p, output);
    double depth = (double)tg_dim(p, "K"), per_term = roundings * tg_unit_roundoff(dtype);
    per_term += tgi_tf32_error(p) + (is_activated ? sqrt(depth) * tg_mma_error(depth) : 0);
    const tg_tensor *other = output >= DBIAS ? NULL : p->in[output == DA ? B : A];
    int64_t terms = output == DC0 ? 1 : tg_dim(p, output == DA ? "N" : "M");
    tg_tolerance tolerance = tgi_cancelling_error(p->in[GRAD], other, terms);
    tolerance.absolute *= output == DBIAS ? 1 : fabs(tg_attr_float(p, output == DC0 ? "beta" : "alpha"));
    tolerance.relative += 4 * per_term;
    return tolerance;
}

static double flops(const tg_problem *p) {
    int products = (p->out[DA] != NULL) + (p->out[DB] != NULL) + (tg_attr_int(p, "activation") != 0);
    return 2.0 * products * (double)tg_element_count(p->in[GRAD]) * (double)tg_dim(p, "K");
}

#define WITH_DBIAS " da=1 db=1 dbias=1"

TG_OP(
    matmul_backward,
    .doc = "The gradients of matmul's a, b, bias and c0. With an activation, the product is computed again. "
           "The gradient is rounded to its type after the activation's slope, and after a scale that varies "
           "along the sum: scale_b for da, and scale_a for db.",
    .inputs = {{"grad", "[M, N]", TG_FLOATS, .fill = fill_grad},
               {"a", "[M, K]", .like = "grad", .transposed_by = "trans_a"},
               {"b", "[K, N]", .like = "grad", .transposed_by = "trans_b"},
               {"bias", "[N]", TG_TYPE(TG_F32), "a", .optional = true},
               {"scale_a", "[M]", TG_TYPE(TG_F32), .optional = true, .broadcast = true},
               {"scale_b", "[N]", TG_TYPE(TG_F32), .optional = true, .broadcast = true},
               {"c0", "[M, N]", TG_TYPE(TG_F32), "a", .optional = true, .broadcast = true}},
    .outputs = {{"da", "[M, K]", .like = "grad", .optional = true, .transposed_by = "trans_a"},
                {"db", "[K, N]", .like = "grad", .optional = true, .transposed_by = "trans_b"},
                {"dbias", "[N]", TG_TYPE(TG_F32), "bias", .optional = true},
                {"dc0", "[M, N]", TG_TYPE(TG_F32), "c0", .optional = true}},
    .attrs = {TGI_FACTOR_ATTRS,
              {"activation", TG_ATTR_STR, .choices = "none relu gelu gelu_tanh silu", .doc = "As in matmul."},
              {"alpha", TG_ATTR_FLOAT, .fallback.f = 1, .doc = "As in matmul."},
              {"beta", TG_ATTR_FLOAT, .fallback.f = 1, .doc = "As in matmul."}},
    .reference = reference, .splits = "M N", .error = error, .flops = flops,
    .cases =
        TG_LINES("M=24 N=40 K=32 trans_b=1" WITH_DBIAS,
                 "dtype=bf16 M=70 N=33 K=35 trans_a=1 activation=silu bias=1 scale_a=1 scale_b=1" WITH_DBIAS,
                 "dtype=f16 M=24 N=40 K=32 trans_b=0,1 scale_a.shape=scalar scale_b.shape=scalar da=1 db=1",
                 "dtype=bf16 M=24 N=40 K=32 activation=none,silu alpha=0.5 beta=-2 c0=1 da=1 db=1 dc0=1"));

TG_TILE_KERNEL(before_activation);
TG_TILE_KERNEL(mul);
TG_TILE_KERNEL(times_number);

/* `axis` is the one of `from` that the scale lies along. */
static tg_status plan_scale(tg_planner *planner, const tg_tensor *from, const tg_tensor *scale, int axis,
                            const tg_tensor *to) {
    tg_tensor spread = tg_view(scale->data, scale->dtype, scale->device, 2, from->shape);
    spread.stride[axis] = scale->stride[0];
    spread.stride[1 - axis] = 0;
    return tg_plan_elementwise(planner, &mul_kernel,
                               TG_ARGS(tg_arg_view(from), tg_arg_view(&spread), tg_arg_view(to)));
}

static tg_status plan_gradient(tg_planner *planner, const tg_problem *p, int output, const tg_tensor *grad,
                               const tg_tensor *scratch) {
    const tg_tensor *along = scale_along(p, output), *across = scale_along(p, output == DA ? DB : DA);
    bool is_rounded = rounds_scale(p, output), across_rows = output == DA || tg_attr_int(p, "trans_b");
    if (is_rounded)
        TG_TRY(plan_scale(planner, grad, along, output == DA ? 1 : 0, scratch));
    tgi_product product =
        (output == DA ? tgi_product_for_da : tgi_product_for_db)(p, is_rounded ? scratch : grad);
    if (across)
        *(across_rows ? &product.scale_a : &product.scale_b) = *across;
    if (along && !is_rounded) {
        tg_tensor *number = across_rows ? &product.scale_b : &product.scale_a;
        *number = *along;
        number->shape[0] = tg_dim(p, "K");
    }
    product.alpha = tg_attr_float(p, "alpha");
    return tgi_plan_product(planner, &product);
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    int kind = (int)tg_attr_int(p, "activation");
    tg_tensor grad = *p->in[GRAD], scratch = {0};
    if (kind != TGI_IDENTITY) {
        scratch = tg_scratch(planner, grad.dtype, grad.rank, grad.shape);
        TG_TRY(tg_plan_multiply(
            planner, &before_activation_kernel,
            TG_ARGS(tg_arg_view(p->in[A]), tg_arg_view(p->in[B]), tg_arg_view(&scratch), tg_arg_view(&grad),
                    tg_arg_column(p->in[SCALE_A]), tg_arg_view(p->in[SCALE_B]), tg_arg_view(p->in[BIAS]),
                    tg_arg_const(kind), tg_arg_view(tgi_addend(p, C0)), tg_arg_attr("alpha"),
                    tg_arg_attr("beta"), tg_arg_const(tg_attr_float(p, "alpha") != 1))));
        grad = scratch;
    }
    if (p->out[DBIAS])
        TG_TRY(tgi_plan_column_sums(planner, &grad, p->out[DBIAS]));
    if (p->out[DC0])
        TG_TRY(
            tg_plan_elementwise(planner, &times_number_kernel,
                                TG_ARGS(tg_arg_view(&grad), tg_arg_view(p->out[DC0]), tg_arg_attr("beta"))));
    tg_tensor scaled = {0};
    if (rounds_scale(p, DA) || rounds_scale(p, DB))
        scaled = tg_scratch(planner, grad.dtype, grad.rank, grad.shape);
    for (int output = DA; output <= DB; output++)
        if (p->out[output])
            TG_TRY(plan_gradient(planner, p, output, &grad, &scaled));
    return TG_OK;
}

TG_TILE_IMPL(matmul_backward, .plan = plan);
