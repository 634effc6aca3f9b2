/* Without counts, it runs on matmul's kernels. */
#include "products/bmm/counts.h"

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *c = p->out[0];
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t row = 0, rows = tg_rows(c); row < rows; row++) {
        int64_t count = tgi_counted_rows(p, p->in[2], row / m);
        bool is_counted = tg_dim_start(p, "M") + row % m < count;
        for (int64_t col = 0; col < n; col++) {
            double sum = count < 0 ? NAN : 0;
            for (int64_t step = 0; is_counted && step < k; step++)
                sum += tg_get_at(a, row, step) * tg_get_at(b, row / m * k + step, col);
            tg_set_at(c, row, col, sum);
        }
    }
}

static double flops(const tg_problem *p) {
    return 2.0 * (double)tg_element_count(p->out[0]) * (double)tg_dim(p, "K");
}

TG_OP(bmm,
      .doc = "c[i] = a[i] b[i] for each i, summed in f32. An operand with one slice serves every i. With "
             "counts, only the first counts[i] rows of c[i] are computed, and the rest are zeros, whatever a "
             "holds there. A count that is negative or above M makes c[i] NaN.",
      .inputs = {{"a", "[B, M, K]", TG_FLOATS, .broadcast = true, .exact_axes = 2,
                  .transposed_by = "trans_a"},
                 {"b", "[B, K, N]", .like = "a", .broadcast = true, .exact_axes = 2,
                  .transposed_by = "trans_b"},
                 {"counts", "[B]", TG_INDICES, .optional = true, .fill = tgi_fill_counts}},
      .outputs = {{"c", "[B, M, N]", TG_TYPE(TG_F32), "a"}},
      .attrs = {{"trans_a", TG_ATTR_BOOL, .doc = "a comes as [B, K, M]."},
                {"trans_b", TG_ATTR_BOOL, .doc = "b comes as [B, N, K]."},
                {"tf32", TG_ATTR_BOOL, .doc = "Permits rounding f32 operands to 10 bits of mantissa."}},
      .reference = reference, .backward = "bmm_backward", .splits = "B N", .independent = "B M N",
      .error = tgi_product_error, .flops = flops,
      .cases = TG_LINES("B=3 M=72 N=136 K=88", "B=2 M=5 N=3 K=7",
                        "dtype=bf16 B=2 M=33 N=65 K=31 trans_a=0,1 trans_b=0,1",
                        "dtype=bf16 B=37 M=264 N=520 K=72 trans_a=0,1", "dtype=f16 B=70000 M=2 N=8 K=8",
                        "dtype=f32 B=2 M=136 N=72 K=40 trans_b=1 tf32=1", "dtype=bf16 B=5 M=264 N=136 K=4104",
                        "dtype=bf16 B=3 M=136 N=264 K=8200", "dtype=bf16 B=3 M=139 N=2056 K=520 trans_b=1",
                        "dtype=bf16 B=3 M=72 N=40 K=24 a.shape=1x72x24",
                        "dtype=bf16 B=3 M=40 N=33 K=24 b.shape=24x33",
                        "dtype=bf16 B=7 M=264 N=72 K=72 trans_b=0,1 counts=1",
                        "dtype=f32 B=5 M=67 N=9 K=7 counts.dtype=i64"),
      .large_cases = TG_LINES("dtype=bf16 B=2049 M=1024 N=1024 K=8"), .added = "counts");

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tgi_product product = tgi_plain_product(p, p->in[0], p->in[1], p->out[0]);
    return tgi_plan_bmm(planner, &product, p->in[2]);
}

TG_TILE_IMPL(bmm, .plan = plan);
