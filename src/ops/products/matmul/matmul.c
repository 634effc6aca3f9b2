#include "common/activations.h"
#include "products/matmul/product.h"

enum { A, B, BIAS, SCALE_A, SCALE_B, C0 };

static double unchanged(double x) { return x; }

static void reference(const tg_problem *p) {
    static double (*const activations[])(double) = {unchanged, exact_relu, exact_gelu, exact_gelu_tanh,
                                                    exact_silu};
    const tg_tensor *a = p->in[A], *b = p->in[B], *bias = p->in[BIAS], *c0 = tgi_addend(p, C0);
    const tg_tensor *scale_a = p->in[SCALE_A], *scale_b = p->in[SCALE_B];
    double alpha = tg_attr_float(p, "alpha"), beta = tg_attr_float(p, "beta");
    double (*activation)(double) = activations[tg_attr_int(p, "activation")];
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t row = 0; row < m; row++) {
        for (int64_t col = 0; col < n; col++) {
            double sum = 0;
            for (int64_t step = 0; step < k; step++)
                sum += tg_get_at(a, row, step) * tg_get_at(b, step, col);
            sum *= (scale_a ? tg_get(scale_a, row) : 1) * (scale_b ? tg_get(scale_b, col) : 1);
            sum = alpha * sum + (c0 ? beta * tg_get_at(c0, row, col) : 0);
            tg_set_at(p->out[0], row, col, activation(bias ? sum + tg_get(bias, col) : sum));
        }
    }
}

static tg_status check(const tg_problem *p) {
    tg_dtype a = p->in[A]->dtype, b = p->in[B]->dtype;
    if (a != b && (tg_dtype_size(a) > 1 || tg_dtype_size(b) > 1))
        return tg_fail(TG_ERR_DTYPE, "b must have a's type, or both be fp8; a is %s and b is %s",
                       tg_dtype_name(a), tg_dtype_name(b));
    return TG_OK;
}

static double flops(const tg_problem *p) {
    return 2.0 * (double)tg_dim(p, "M") * (double)tg_dim(p, "N") * (double)tg_dim(p, "K");
}

TG_OP(
    matmul,
    .doc = "c = activation(alpha * a b * scale_a * scale_b + beta * c0 + bias), summed in f32. A scale is "
           "one number, or one "
           "for each row of a or column of c. fp8 gives bf16.",
    .inputs = {{"a", "[M, K]", TG_FLOATS | TG_FP8S, .transposed_by = "trans_a"},
               {"b", "[K, N]", TG_FP8S, "a", .transposed_by = "trans_b"},
               {"bias", "[N]", TG_TYPE(TG_F32), "a", .optional = true},
               {"scale_a", "[M]", TG_TYPE(TG_F32), .optional = true, .broadcast = true},
               {"scale_b", "[N]", TG_TYPE(TG_F32), .optional = true, .broadcast = true},
               {"c0", "[M, N]", TG_TYPE(TG_F32), "a", .optional = true, .broadcast = true}},
    .outputs = {{"c", "[M, N]", TG_TYPE(TG_F32), "a", .in_place = "c0"}},
    .attrs = {{"trans_a", TG_ATTR_BOOL, .doc = "a comes as [K, M]."},
              {"trans_b", TG_ATTR_BOOL, .doc = "b comes as [N, K]."},
              {"activation", TG_ATTR_STR, .choices = "none relu gelu gelu_tanh silu", .doc = "Applied last."},
              {"tf32", TG_ATTR_BOOL, .doc = "Permits rounding f32 operands to 10 bits of mantissa."},
              {"alpha", TG_ATTR_FLOAT, .fallback.f = 1, .doc = "Multiplies the product."},
              {"beta", TG_ATTR_FLOAT, .fallback.f = 1, .doc = "Multiplies c0. If it is 0, c0 is not read."}},
    .check = check, .reference = reference, .backward = "matmul_backward", .splits = "M N",
    .independent = "M N", .error = tgi_product_error, .flops = flops,
    .cases = TG_LINES(
        "M=136 N=264 K=336 trans_a=0,1 trans_b=0,1", "M=127 N=33 K=65 trans_a=0,1 trans_b=0,1",
        "M=1,128 N=256 K=1,64 trans_b=1", "M=72 N=40 K=2064 c.dtype=f32",
        "M=2184 N=4360 K=144 trans_a=0,1 trans_b=0,1",
        "dtype=bf16 M=3,40 N=200 K=2056 trans_b=1 bias=1 scale_a=1 scale_b=1",
        "dtype=bf16 M=136 N=264 K=72 bias=1 activation=relu,gelu,gelu_tanh,silu",
        "dtype=e4m3 M=136 N=264 K=272 trans_b=1 b.dtype=e5m2 bias.dtype=f32 scale_a.shape=scalar scale_b=1",
        "dtype=f32 M=16,264 N=136 K=200 trans_b=0,1 tf32=1", "dtype=f32 M=1032 N=1000 K=72 trans_a=0,1",
        "dtype=bf16 M=21,136 N=264 K=72 trans_b=1 alpha=-0.5 beta=2 c0=1 c.in_place=c0",
        "dtype=bf16 M=70 N=33 K=35 alpha=0.25 c0.dtype=f32 c0.shape=70x1 bias=1 scale_b=1 activation=silu",
        /* On Hopper, a block has several tiles of these, which wait unrounded. */
        "dtype=bf16 M=2184 N=4360,4361 K=144 trans_b=0,1 bias=1 activation=gelu_tanh",
        "dtype=bf16 M=2184 N=4360 K=520 bias.dtype=f32 c.dtype=f32",
        /* On Hopper, three blocks divide K. */
        "dtype=bf16 M=5,21 N=2568 K=1800 trans_b=1",
        /* On Hopper, these take turned tiles. */
        "dtype=bf16 M=93,139 N=7176 K=264 trans_b=1 bias=1 scale_a=1",
        /* On Hopper, these share their last wave. */
        "dtype=bf16 M=264 N=520,521 K=4104 trans_b=1 bias=1", "dtype=bf16 M=2184 N=4360 K=1544",
        "dtype=e4m3 M=264 N=520 K=8208 trans_b=1", "dtype=f32 M=264 N=520 K=2052 trans_b=1 tf32=1"),
    .large_cases = TG_LINES("dtype=bf16 M=46344 N=46344 K=8 trans_b=1", "dtype=bf16 M=524296 N=8 K=4096",
                            "dtype=bf16 M=4099 N=4101 K=4103",
                            "dtype=bf16 M=3000,4200 N=112,152 K=7000 trans_b=1"),
    .added = "c0 alpha");

static tg_tensor or_none(const tg_tensor *tensor) { return tensor ? *tensor : (tg_tensor){0}; }

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_product product = tgi_plain_product(p, p->in[A], p->in[B], p->out[0]);
    product.bias = or_none(p->in[BIAS]);
    product.scale_a = or_none(p->in[SCALE_A]);
    product.scale_b = or_none(p->in[SCALE_B]);
    product.c0 = or_none(tgi_addend(p, C0));
    product.alpha = tg_attr_float(p, "alpha");
    product.beta = tg_attr_float(p, "beta");
    product.activation = (int)tg_attr_int(p, "activation");
    return tgi_plan_product(planner, &product);
}

TG_TILE_IMPL(matmul, .plan = plan);
