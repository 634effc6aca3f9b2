/* my_matmul, and my_linear, which adds a bias to it. */
#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *bias = p->in[2], *c = p->out[0];
    for (int64_t row = 0; row < tg_rows(c); row++) {
        for (int64_t col = 0; col < tg_cols(c); col++) {
            double sum = 0;
            for (int64_t k = 0, depth = tg_cols(a); k < depth; k++)
                sum += tg_get_at(a, row, k) * tg_get_at(b, k, col);
            tg_set_at(c, row, col, bias ? sum + tg_get(bias, col) : sum);
        }
    }
}

/* 16-bit types go through tensor cores, whose sums are less exact than the default allows. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    double terms = (double)tg_dim(p, "K");
    return (tg_tolerance){.relative = p->in[0]->dtype == TG_F32 ? tg_sum_error(terms) : tg_mma_error(terms)};
}

TG_OP(my_matmul, .doc = "c = a b, summed in f32.",
      .inputs = {{"a", "[M, K]", TG_FLOATS}, {"b", "[K, N]", .like = "a"}},
      .outputs = {{"c", "[M, N]", .like = "a"}}, .reference = reference, .independent = "M N", .error = error,
      .cases = TG_LINES("M=72 N=136 K=80", "M=7 N=33 K=65"));

TG_TILE_KERNEL(my_matmul);

static tg_status plan_matmul(tg_planner *planner, const tg_problem *p) {
    return tg_plan_product(planner, &my_matmul_kernel,
                           TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(my_matmul, .plan = plan_matmul);

TG_OP(my_linear, .doc = "c = a b + bias, summed in f32.",
      .inputs = {{"a", "[M, K]", TG_FLOATS}, {"b", "[K, N]", .like = "a"}, {"bias", "[N]", .like = "a"}},
      .outputs = {{"c", "[M, N]", .like = "a"}}, .reference = reference, .independent = "M N", .error = error,
      .cases = TG_LINES("M=72 N=136 K=80", "M=7 N=33 K=65"));

TG_TILE_KERNEL(my_linear);

static tg_status plan_linear(tg_planner *planner, const tg_problem *p) {
    return tg_plan_multiply(
        planner, &my_linear_kernel,
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]), tg_arg_view(p->in[2])));
}

TG_TILE_IMPL(my_linear, .plan = plan_linear);
