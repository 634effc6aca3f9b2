#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *c = p->out[0];
    for (int64_t row = 0, rows = tg_rows(c); row < rows; row++) {
        for (int64_t col = 0, cols = tg_cols(c); col < cols; col++) {
            double sum = 0;
            for (int64_t k = 0, depth = tg_cols(a); k < depth; k++)
                sum += tg_get_at(a, row, k) * tg_get_at(b, k, col);
            tg_set_at(c, row, col, 0.5 * sum);
        }
    }
}

/* 16-bit types go through tensor cores, whose sums are less exact than the default allows. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    double terms = (double)tg_dim(p, "K");
    bool is_f32 = p->in[0]->dtype == TG_F32;
    return (tg_tolerance){.relative = is_f32 ? tg_sum_error(terms) : tg_mma_error(terms)};
}

static double flops(const tg_problem *p) {
    return 2.0 * (double)tg_element_count(p->out[0]) * (double)tg_dim(p, "K");
}

TG_OP(OP_NAME, .doc = "c = a b / 2, summed in f32.",
      .inputs = {{"a", "[M, K]", TG_FLOATS}, {"b", "[K, N]", .like = "a", .transposed_by = "trans_b"}},
      .outputs = {{"c", "[M, N]", .like = "a"}},
      .attrs = {{"trans_b", TG_ATTR_BOOL, .doc = "b comes as [N, K]."}}, .reference = reference,
      .independent = "M N", .error = error, .flops = flops,
      .cases = TG_LINES("M=136 N=264 K=328 trans_b=0,1", "M=127 N=33 K=65 trans_b=0,1", "M=1 N=256 K=1,64"),
      .large_cases = TG_LINES("dtype=bf16 M=46344 N=46344 K=8"));

TG_TILE_KERNEL(OP_NAME_tile);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_multiply(planner, &OP_NAME_tile_kernel,
                            TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(OP_NAME, .plan = plan);
