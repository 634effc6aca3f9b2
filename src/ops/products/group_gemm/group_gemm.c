#include "common/offsets.h"
#include "products/group_gemm/groups.h"
#include "products/matmul/product.h"

#include <math.h>

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *ends = p->in[2], *c = p->out[0];
    int64_t rows = tg_dim(p, "T"), groups = tg_dim(p, "E"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    bool is_bad = tgi_are_bad_offsets((tgi_offsets){ends, rows});
    for (int64_t row = 0, group = 0; row < rows; row++) {
        while (group < groups && tg_get(ends, group) <= (double)row)
            group++;
        for (int64_t col = 0; col < n; col++) {
            double sum = p->in[3] && group < groups ? tg_get_at(p->in[3], group, col) : 0;
            for (int64_t step = 0; group < groups && step < k; step++)
                sum += tg_get_at(a, row, step) * tg_get_at(b, group * n + col, step);
            tg_set_at(c, row, col, is_bad ? NAN : sum);
        }
    }
}

static void fill_ends(const tg_problem *p, const tg_tensor *ends, uint64_t seed) {
    tgi_fill_group_ends(ends, tg_dim(p, "T"), seed);
}

static double flops(const tg_problem *p) {
    return 2.0 * (double)tg_element_count(p->out[0]) * (double)tg_dim(p, "K");
}

TG_OP(group_gemm,
      .doc = "Rows ends[e-1] to ends[e] of c are those of a times b[e] transposed, plus bias[e]. Rows past "
             "the last end "
             "are zeros. An end that is negative, above T or below the one before it makes all of c NaN.",
      .inputs = {{"a", "[T, K]", TG_FLOATS},
                 {"b", "[E, N, K]", .like = "a"},
                 {"ends", "[E]", TG_INDICES, .fill = fill_ends},
                 {"bias", "[E, N]", TG_TYPE(TG_F32), "a", .optional = true}},
      .outputs = {{"c", "[T, N]", .like = "a"}}, .reference = reference, .backward = "group_gemm_backward",
      .independent = "N", .error = tgi_product_error, .flops = flops,
      .cases = TG_LINES("T=300 K=72 E=1,7 N=136", "T=37 K=33 E=40 N=17 ends.dtype=i64 bias=1",
                        "dtype=bf16 T=37 K=72 E=9 N=136", "dtype=bf16 T=2100 K=72 E=3 N=2056",
                        "dtype=bf16 T=2100 K=72 E=4 N=2056 bias=1"),
      .large_cases = TG_LINES("dtype=bf16 T=64 K=32768 E=9 N=8192"), .added = "bias");

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    TG_TRY(tgi_plan_biased_groups(planner, p->in[0], p->in[1], p->in[3], p->in[2], p->out[0]));
    return tgi_plan_offset_check(planner, (tgi_offsets){p->in[2], tg_dim(p, "T")}, (tgi_offsets){0},
                                 p->out[0], NULL);
}

TG_TILE_IMPL(group_gemm, .plan = plan);
