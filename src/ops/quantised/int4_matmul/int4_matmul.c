#include "common/family.h"

#include <tilegym/tiling.h>

enum { X, W, SCALES, ZERO_POINTS, ROW_SCALES };
enum { LEAST_GROUP = 16, INTERLEAVED_VALUES = 32, FEW_TOKENS = 32 };

/* Where the k-th value of an interleaved row lies. */
static int64_t interleaved_place(int64_t k) { return k - k % INTERLEAVED_VALUES + k % 8 * 4 + k / 8 % 4; }

/* Else the scales go onto each group's exact product. */
static bool scales_weights(const tg_problem *p) {
    return tg_dim(tg_whole(p), "M") > FEW_TOKENS || tg_attr_int(p, "group") % 64 != 0;
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[X], *w = p->in[W], *zero_points = p->in[ZERO_POINTS];
    int64_t group = tg_attr_int(p, "group");
    bool is_interleaved = tg_attr_int(p, "interleaved"), rounds = scales_weights(p);
    for (int64_t row = 0; row < tg_rows(x); row++) {
        for (int64_t col = 0; col < tg_rows(w); col++) {
            double sum = 0;
            for (int64_t k = 0; k < tg_cols(x); k++) {
                double zero = zero_points ? tg_get_unpacked(zero_points, col, k / group) : 0;
                double code = tg_get_unpacked(w, col, is_interleaved ? interleaved_place(k) : k);
                double weight = (code - zero) * tg_get_at(p->in[SCALES], col, k / group);
                sum += tg_get_at(x, row, k) * (rounds ? tgi_rounded(x->dtype, weight) : weight);
            }
            tg_set_at(p->out[0], row, col, sum * (p->in[ROW_SCALES] ? tg_get(p->in[ROW_SCALES], col) : 1));
        }
    }
}

static tg_status check_interleaved(const tg_tensor *w) {
    if (2 * tg_cols(w) % INTERLEAVED_VALUES == 0)
        return TG_OK;
    return tg_fail(TG_ERR_SHAPE, "w has rows of %lld values; interleaving needs a multiple of %d",
                   2 * (long long)tg_cols(w), INTERLEAVED_VALUES);
}

static tg_status check(const tg_problem *p) {
    int64_t group = tg_attr_int(p, "group");
    if (group % LEAST_GROUP != 0)
        return tg_fail(TG_ERR_ARGUMENT, "group is %lld; expected a multiple of %d", (long long)group,
                       LEAST_GROUP);
    if (p->in[SCALES]->dtype == TG_F8E8M0 && p->in[X]->dtype != TG_BF16)
        return tg_fail(TG_ERR_DTYPE, "scales of e8m0 need an x of bf16, since f16 cannot hold the weights");
    return tg_attr_int(p, "interleaved") ? check_interleaved(p->in[W]) : TG_OK;
}

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){.relative = tg_mma_error((double)tg_cols(p->in[X]))};
}

static double flops(const tg_problem *p) {
    return 2.0 * (double)tg_element_count(p->out[0]) * (double)tg_cols(p->in[X]);
}

TG_OP(int4_matmul,
      .doc = "y = x times the transpose of the weights, summed in f32, times row_scales. A weight is (w - "
             "zero_points) * scales. It is rounded to x's type if M is above 32 or group is no multiple of "
             "64. Each element of w and of zero_points holds "
             "two values of 4 bits, the first in its low half.",
      .inputs = {{"x", "[M, 2P]", TG_TYPE(TG_F16) | TG_TYPE(TG_BF16)},
                 {"w", "[N, P]", TG_PAIRS},
                 {"scales", "[N, ceil(2*P/group)]", TG_TYPE(TG_F8E8M0) | TG_TYPE(TG_F8E4M3), "x"},
                 {"zero_points", "[N, ceil(P/group)]", TG_TYPE(TG_U4X2), .optional = true},
                 {"row_scales", "[N]", TG_TYPE(TG_F32), .optional = true, .broadcast = true}},
      .outputs = {{"y", "[M, N]", TG_TYPE(TG_F32), "x"}},
      .attrs =
          {{"group", TG_ATTR_INT, .fallback.i = 128, .min = LEAST_GROUP, .max = 1 << 30,
            .doc = "So many neighbouring weights of a row share a scale and a zero point. A multiple of 16."},
           {"interleaved", TG_ATTR_BOOL, .doc = "w has been through int4_interleave, and is faster for it."}},
      .check = check, .reference = reference, .independent = "M N", .error = error, .flops = flops,
      .cases =
          TG_LINES("M=3 N=72 P=336 zero_points=1", "dtype=bf16 M=5 N=72 P=9216 zero_points=1 group=64",
                   "dtype=bf16 M=1,16 N=200 P=2064 w.dtype=u4x2 zero_points=1 interleaved=1",
                   "dtype=f16 M=9 N=65 P=33,288 group=48,192 w.dtype=i4x2",
                   "dtype=bf16 M=200,520 N=7176 P=144 interleaved=1",
                   "dtype=bf16 M=7,200 N=264 P=1072 w.dtype=e2m1x2 scales.dtype=e8m0 group=32 interleaved=1",
                   "dtype=f16 M=40 N=264 P=1072 w.dtype=e2m1x2 scales.dtype=e4m3 group=16 row_scales=1"),
      .large_cases = TG_LINES("dtype=bf16 M=8 N=524296 P=4096"));

TG_TILE_KERNEL(int4_matmul);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[X], *w = p->in[W], y = tg_swap_axes(p->out[0], 0, 1);
    int group = (int)tg_attr_int(p, "group"), width = tg_rows(x) <= FEW_TOKENS && group % 128 ? 64 : 128;
    tg_launch launch = tg_unpacking_launch(planner, &int4_matmul_kernel, w, x, width);
    const int32_t *t = launch.tile, unit = tg_min(group & -group, t[3]);
    return tg_record(
        planner, &launch,
        TG_ARGS(tg_arg_staged(w, t[0], t[2] / 2), tg_arg_staged(x, t[1], t[2]), tg_arg_view(&y),
                tg_arg_staged(p->in[SCALES], t[0], 64), tg_arg_staged(p->in[ZERO_POINTS], t[0], 32),
                tg_arg_column(p->in[ROW_SCALES]), tg_arg_const(unit), tg_arg_const(group / unit),
                tg_arg_const((int)tg_attr_int(p, "interleaved")), tg_arg_const(scales_weights(p))));
}

TG_TILE_IMPL(int4_matmul, .plan = plan);

static void interleave(const tg_problem *p) {
    for (int64_t row = 0; row < tg_rows(p->in[0]); row++)
        for (int64_t k = 0; k < 2 * tg_cols(p->in[0]); k++)
            tg_set_packed(p->out[0], row, interleaved_place(k), tg_get_unpacked(p->in[0], row, k));
}

static tg_status check_interleave(const tg_problem *p) { return check_interleaved(p->in[0]); }

TG_OP(int4_interleave,
      .doc = "Puts weights of 4 bits into the order that int4_matmul unpacks fastest. Of each 32 values in a "
             "row, the value 8 * a + b goes to the place 4 * b + a.",
      .inputs = {{"w", "[..., P]", TG_PAIRS}}, .outputs = {{"y", "[..., P]", .like = "w"}},
      .check = check_interleave, .reference = interleave, .independent = "...", .error = tgi_no_error,
      .cases = TG_LINES("batch=37 P=16,2064", "batch=2x3 P=48"),
      .large_cases = TG_LINES("batch=524289 P=4096"));

TG_TILE_KERNEL(int4_interleave);

static tg_status plan_interleave(tg_planner *planner, const tg_problem *p) {
    return tg_plan_gathering_tiles(planner, &int4_interleave_kernel,
                                   TG_ARGS(tg_arg_view(p->out[0]), tg_arg_view(p->in[0])));
}

TG_TILE_IMPL(int4_interleave, .plan = plan_interleave);
