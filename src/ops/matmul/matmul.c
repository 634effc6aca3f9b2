#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *c = p->out[0];
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t row = 0; row < m; row++) {
        for (int64_t col = 0; col < n; col++) {
            double sum = 0;
            for (int64_t step = 0; step < k; step++)
                sum += tg_get_at(a, row, step) * tg_get_at(b, step, col);
            tg_set_at(c, row, col, sum);
        }
    }
}

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    double k = (double)tg_dim(p, "K");
    return (tg_tolerance){.relative = p->in[0]->dtype == TG_F32 ? tg_sum_error(k) : tg_mma_error(k)};
}

static double flops(const tg_problem *p) {
    return 2.0 * (double)tg_dim(p, "M") * (double)tg_dim(p, "N") * (double)tg_dim(p, "K");
}

TG_OP(matmul, .doc = "c = a b, summed in f32.",
      .inputs = {{"a", "[M, K]", TG_FLOATS, .transposed_by = "trans_a"},
                 {"b", "[K, N]", .like = "a", .transposed_by = "trans_b"}},
      .outputs = {{"c", "[M, N]", TG_TYPE(TG_F32), "a"}},
      .attrs = {{"trans_a", TG_ATTR_BOOL, .doc = "a comes as [K, M]."},
                {"trans_b", TG_ATTR_BOOL, .doc = "b comes as [N, K]."}},
      .reference = reference, .independent = "M N", .error = error, .flops = flops,
      .cases = TG_LINES("M=136 N=264 K=328 trans_a=0,1 trans_b=0,1",
                        "M=127 N=33 K=65 trans_a=0,1 trans_b=0,1", "M=1,128 N=256 K=1,64 trans_b=1",
                        "M=72 N=40 K=2056 c.dtype=f32", "M=2184 N=4360 K=136 trans_a=0,1 trans_b=0,1"),
      .large_cases = TG_LINES("dtype=bf16 M=46344 N=46344 K=8 trans_b=1", "dtype=bf16 M=524296 N=8 K=4096"));

TG_TILE_KERNEL(matmul);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_product(planner, &matmul_kernel,
                           TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(matmul, .plan = plan);
