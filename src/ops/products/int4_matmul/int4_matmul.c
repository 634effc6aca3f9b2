#include "common/family.h"

#include <tilegym/tiling.h>

enum { LEAST_GROUP = 64 };

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *w = p->in[1], *scales = p->in[2], *zero_points = p->in[3];
    int64_t group = tg_attr_int(p, "group");
    for (int64_t row = 0; row < tg_rows(x); row++) {
        for (int64_t col = 0; col < tg_rows(w); col++) {
            double sum = 0;
            for (int64_t k = 0; k < tg_cols(x); k++) {
                double zero = zero_points ? tg_get_unpacked(zero_points, col, k / group) : 0;
                double weight = (tg_get_unpacked(w, col, k) - zero) * tg_get_at(scales, col, k / group);
                sum += tg_get_at(x, row, k) * weight;
            }
            tg_set_at(p->out[0], row, col, sum);
        }
    }
}

static tg_status check(const tg_problem *p) {
    int64_t group = tg_attr_int(p, "group");
    if (group % LEAST_GROUP != 0)
        return tg_fail(TG_ERR_ARGUMENT, "group is %lld; expected a multiple of %d", (long long)group,
                       LEAST_GROUP);
    return TG_OK;
}

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){.relative = tg_mma_error((double)tg_cols(p->in[0]))};
}

static double flops(const tg_problem *p) {
    return 2.0 * (double)tg_element_count(p->out[0]) * (double)tg_cols(p->in[0]);
}

TG_OP(
    int4_matmul,
    .doc = "y = x times the transpose of the weights, summed in f32. A weight is (w - zero_points) * scales. "
           "Each element of w and of zero_points holds two values of 4 bits, the first in its low half.",
    .inputs = {{"x", "[M, 2P]", TG_TYPE(TG_F16) | TG_TYPE(TG_BF16)},
               {"w", "[N, P]", TG_PAIRS},
               {"scales", "[N, ceil(2*P/group)]", .like = "x"},
               {"zero_points", "[N, ceil(P/group)]", TG_TYPE(TG_U4X2), .optional = true}},
    .outputs = {{"y", "[M, N]", TG_TYPE(TG_F32), "x"}},
    .attrs =
        {{"group", TG_ATTR_INT, .fallback.i = 128, .min = LEAST_GROUP, .max = 1 << 30,
          .doc = "So many neighbouring weights of a row share a scale and a zero point. A multiple of 64."}},
    .check = check, .reference = reference, .independent = "M N", .error = error, .flops = flops,
    .cases = TG_LINES("M=3 N=72 P=336 zero_points=1", "dtype=bf16 M=5 N=72 P=9216 zero_points=1 group=64",
                      "dtype=bf16 M=1,16 N=200 P=2064 w.dtype=u4x2 zero_points=1",
                      "dtype=f16 M=9 N=65 P=33,288 group=64,192 w.dtype=i4x2",
                      "dtype=bf16 M=40,200 N=264 P=272 w.dtype=e2m1x2"),
    .large_cases = TG_LINES("dtype=bf16 M=8 N=524296 P=4096"));

TG_TILE_KERNEL(int4_matmul);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0], *w = p->in[1], y = tg_swap_axes(p->out[0], 0, 1);
    int group = (int)tg_attr_int(p, "group"), width = group % 128 ? 64 : 128;
    int tokens = tg_min((int)tg_power_of_two_above(tg_rows(x) < 128 ? tg_rows(x) : 128, 8),
                        tg_planner_target(planner)->arch == 90 ? 128 : 16);
    tg_launch launch =
        tg_mma_launch(planner, &int4_matmul_kernel, TG_SIZES({{tokens > 32 ? 128 : 64, tokens, 256, width}}));
    const int32_t *t = launch.tile;
    launch.blocks = tg_ceil_div(tg_rows(w), t[0]) * tg_ceil_div(tg_rows(x), t[1]);
    tg_split_sum(planner, &launch, tg_ceil_div(tg_cols(x), t[2]));
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_staged(w, t[0], t[2] / 2), tg_arg_staged(x, t[1], t[2]), tg_arg_view(&y),
                             tg_arg_staged(p->in[2], t[0], 64), tg_arg_staged(p->in[3], t[0], 32),
                             tg_arg_const(group / t[3])));
}

TG_TILE_IMPL(int4_matmul, .plan = plan);
