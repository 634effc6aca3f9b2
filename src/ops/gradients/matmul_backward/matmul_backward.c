/* The gradients of matmul and of bmm. Each is one more product, which their own plan makes. */
#include "common/activations.h"
#include "common/column_sums.h"
#include "common/family.h"
#include "gradients/matmul_backward/cancelling.h"
#include "products/matmul/product.h"

#include <stdlib.h>

enum { GRAD, A, B, BIAS, SCALE_A, SCALE_B };
enum { DA, DB, DBIAS };
enum { ACTIVATION = 3 }; /* its place among matmul_backward's attributes */

static double scale_at(const tg_problem *p, int64_t row, int64_t col) {
    return (p->in[SCALE_A] ? tg_get(p->in[SCALE_A], row) : 1) *
           (p->in[SCALE_B] ? tg_get(p->in[SCALE_B], col) : 1);
}

/* The gradient of what the activation gets. Rows count through all slices. */
static double before_activation(const tg_problem *p, int64_t row, int64_t col) {
    int kind = (int)tg_attr_int(p, "activation");
    double grad = tg_get_at(p->in[GRAD], row, col), sum = 0;
    if (kind == TGI_IDENTITY)
        return grad;
    for (int64_t k = 0; k < tg_cols(p->in[A]); k++)
        sum += tg_get_at(p->in[A], row, k) * tg_get_at(p->in[B], k, col);
    sum = sum * scale_at(p, row, col) + (p->in[BIAS] ? tg_get(p->in[BIAS], col) : 0);
    return exact_activation_backward(kind, grad, sum);
}

static void set_da(const tg_problem *p, const double *grads) {
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t i = 0; i < tg_element_count(p->out[DA]); i++) {
        double sum = 0;
        for (int64_t col = 0, row = i / k; col < n; col++)
            sum +=
                grads[row * n + col] * scale_at(p, row, col) * tg_get_at(p->in[B], row / m * k + i % k, col);
        tg_set(p->out[DA], i, sum);
    }
}

static void set_db(const tg_problem *p, const double *grads) {
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t i = 0; i < tg_element_count(p->out[DB]); i++) {
        double sum = 0;
        for (int64_t first = i / n / k * m, row = first, col = i % n; row < first + m; row++)
            sum += grads[row * n + col] * scale_at(p, row, col) * tg_get_at(p->in[A], row, i / n % k);
        tg_set(p->out[DB], i, sum);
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
        grads[i] = before_activation(p, i / n, i % n);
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
    free(grads);
}

/* The gradient is rounded to its type after the activation's slope, and after each scale. */
static tg_tolerance error(const tg_problem *p, int output) {
    tg_dtype dtype = p->in[GRAD]->dtype;
    bool is_activated = tg_attr_int(p, "activation") != TGI_IDENTITY;
    int roundings = is_activated + (p->in[SCALE_A] != NULL) + (p->in[SCALE_B] != NULL);
    double depth = (double)tg_dim(p, "K"), per_term = roundings * tg_unit_roundoff(dtype);
    double tf32 = dtype == TG_F32 && tg_attr_int(p, "tf32") ? 0x1p-10 : 0;
    per_term += tf32 + (is_activated ? sqrt(depth) * tg_mma_error(depth) : 0);
    const tg_tensor *other = output == DBIAS ? NULL : p->in[output == DA ? B : A];
    tg_tolerance tolerance = tgi_cancelling_error(p->in[GRAD], other, tg_dim(p, output == DA ? "N" : "M"));
    tolerance.relative += 4 * per_term;
    return tolerance;
}

static double flops(const tg_problem *p) {
    int products = (p->out[DA] != NULL) + (p->out[DB] != NULL) + (tg_attr_int(p, "activation") != 0);
    return 2.0 * products * (double)tg_element_count(p->in[GRAD]) * (double)tg_dim(p, "K");
}

#define SHARED_ATTRS                                                                                         \
    {"trans_a", TG_ATTR_BOOL, .doc = "a and da come transposed."},                                           \
        {"trans_b", TG_ATTR_BOOL, .doc = "b and db come transposed."}, {                                     \
        "tf32", TG_ATTR_BOOL, .doc = "Permits rounding f32 operands to 10 bits of mantissa."                 \
    }

TG_OP(matmul_backward,
      .doc = "The gradients of matmul's a, b and bias. With an activation, the product is computed again.",
      .inputs = {{"grad", "[M, N]", TG_FLOATS},
                 {"a", "[M, K]", .like = "grad", .transposed_by = "trans_a"},
                 {"b", "[K, N]", .like = "grad", .transposed_by = "trans_b"},
                 {"bias", "[N]", TG_TYPE(TG_F32), "a", .optional = true},
                 {"scale_a", "[M]", TG_TYPE(TG_F32), .optional = true, .broadcast = true},
                 {"scale_b", "[N]", TG_TYPE(TG_F32), .optional = true, .broadcast = true}},
      .outputs = {{"da", "[M, K]", .like = "grad", .optional = true, .transposed_by = "trans_a"},
                  {"db", "[K, N]", .like = "grad", .optional = true, .transposed_by = "trans_b"},
                  {"dbias", "[N]", TG_TYPE(TG_F32), "bias", .optional = true}},
      .attrs = {SHARED_ATTRS,
                {"activation", TG_ATTR_STR, .choices = "none relu gelu gelu_tanh silu",
                 .doc = "As in matmul."}},
      .reference = reference, .splits = "M N", .error = error, .flops = flops,
      .cases = TG_LINES("M=24 N=40 K=32 trans_b=1 da=1 db=1 dbias=1",
                        "dtype=bf16 M=70 N=33 K=35 trans_a=1 activation=silu bias=1 scale_a=1 scale_b=1 da=1 "
                        "db=1 dbias=1"));

TG_OP(bmm_backward, .doc = "The gradients of bmm's inputs.",
      .inputs = {{"grad", "[B, M, N]", TG_FLOATS},
                 {"a", "[B, M, K]", .like = "grad", .transposed_by = "trans_a"},
                 {"b", "[B, K, N]", .like = "grad", .transposed_by = "trans_b"}},
      .outputs = {{"da", "[B, M, K]", .like = "grad", .optional = true, .transposed_by = "trans_a"},
                  {"db", "[B, K, N]", .like = "grad", .optional = true, .transposed_by = "trans_b"}},
      .attrs = {SHARED_ATTRS}, .reference = reference, .splits = "B M N", .independent = "B", .error = error,
      .flops = flops, .cases = TG_LINES("B=3 M=24 N=40 K=16 da=1 db=1"));

TG_TILE_KERNEL(before_activation);
TG_TILE_KERNEL(mul);

static tg_status plan_product(tg_planner *planner, const tg_problem *p, const tg_tensor *a,
                              const tg_tensor *b, const tg_tensor *c) {
    tg_problem product = {.op = p->op, .in = {a, b}, .out = {c}};
    for (int index = 0; index < ACTIVATION; index++)
        product.attr[index] = p->attr[index];
    return c && tg_element_count(c) > 0 ? tgi_plan_product(planner, &product) : TG_OK;
}

/* `axis` is the one of `from` that the scale lies along. */
static tg_status plan_scale(tg_planner *planner, const tg_tensor *from, const tg_tensor *scale, int axis,
                            const tg_tensor *to) {
    tg_tensor spread = tg_view(scale->data, scale->dtype, scale->device, 2, from->shape);
    spread.stride[axis] = scale->stride[0];
    spread.stride[1 - axis] = 0;
    return tg_plan_elementwise(planner, &mul_kernel,
                               TG_ARGS(tg_arg_view(from), tg_arg_view(&spread), tg_arg_view(to)));
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    int kind = (int)tg_attr_int(p, "activation");
    tg_tensor grad = *p->in[GRAD], scratch = {0};
    if (kind != TGI_IDENTITY || p->in[SCALE_A] || p->in[SCALE_B])
        scratch = tg_scratch(planner, grad.dtype, grad.rank, grad.shape);
    if (kind != TGI_IDENTITY) {
        TG_TRY(tg_plan_multiply(planner, &before_activation_kernel,
                                TG_ARGS(tg_arg_view(p->in[A]), tg_arg_view(p->in[B]), tg_arg_view(&scratch),
                                        tg_arg_view(&grad), tg_arg_column(p->in[SCALE_A]),
                                        tg_arg_view(p->in[SCALE_B]), tg_arg_view(p->in[BIAS]),
                                        tg_arg_const(kind))));
        grad = scratch;
    }
    if (p->out[DBIAS])
        TG_TRY(tgi_plan_column_sums(planner, &grad, p->out[DBIAS]));
    for (int axis = 0; axis < 2; axis++) {
        if (!p->in[SCALE_A + axis])
            continue;
        TG_TRY(plan_scale(planner, &grad, p->in[SCALE_A + axis], axis, &scratch));
        grad = scratch;
    }
    tg_tensor a = tg_swap_axes(p->in[A], -1, -2), b = tg_swap_axes(p->in[B], -1, -2);
    TG_TRY(plan_product(planner, p, &grad, &b, p->out[DA]));
    if (!p->out[DB] || !tg_attr_int(p, "trans_b"))
        return plan_product(planner, p, &a, &grad, p->out[DB]);
    /* A result with contiguous rows is the quickest to store. */
    tg_tensor by_column = tg_swap_axes(&grad, -1, -2), db = tg_swap_axes(p->out[DB], -1, -2);
    return plan_product(planner, p, &by_column, p->in[A], &db);
}

TG_TILE_IMPL(matmul_backward, .plan = plan);
TG_TILE_IMPL(bmm_backward, .plan = plan);
