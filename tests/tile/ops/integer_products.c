#include "square.h"
#include <tilegym/tiling.h>

static void reference(const tg_problem *p) {
    for (int64_t row = 0; row < tg_dim(p, "M"); row++) {
        for (int64_t col = 0; col < tg_dim(p, "N"); col++) {
            double sum = 1;
            for (int64_t k = 0, depth = tg_cols(p->in[0]); k < depth; k++)
                sum += tg_get_at(p->in[0], row, k) * tg_get_at(p->in[1], k, col);
            tg_set_at(p->out[0], row, col, sum);
        }
    }
}

/* On sm_90 only trans_b=1 with trans_a=0 is a wgmma, and the rest are mma.sync. In that, an operand that is
 * contiguous along K is read by ldmatrix, and any other byte by byte. The long sums of u8 are past 2^24. */
TG_OP(tile_integer_mma, .doc = "1 + a b, exactly.",
      .inputs = {{"a", "[M, K]", TG_INT8S, .transposed_by = "trans_a"},
                 {"b", "[K, N]", TG_INT8S, "a", .transposed_by = "trans_b"}},
      .outputs = {{"c", "[M, N]", TG_TYPE(TG_I32)}},
      .attrs = {{"trans_a", TG_ATTR_BOOL}, {"trans_b", TG_ATTR_BOOL}, {"two_strips", TG_ATTR_BOOL}},
      .reference = reference, .independent = "M N",
      .cases = TG_LINES("M=130 N=17 K=144 trans_b=1 b.dtype=i8,u8", "M=9 N=130 K=133",
                        "dtype=i8 M=144 N=32 K=48 trans_a=1 trans_b=0,1 b.dtype=u8",
                        "dtype=u8 M=70 N=9 K=1200 trans_b=1 two_strips=1"));

TG_TILE_KERNEL(tile_integer_mma);

static tg_status plan_integers(tg_planner *planner, const tg_problem *p) {
    const tg_kernel *kernel = &tile_integer_mma_kernel;
    tg_launch launch = {.kernel = kernel, .tile = {128, 128, 128}};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        launch = tg_host_launch(kernel);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.map = TG_MAP_MMA;
        launch.threads = tg_attr_int(p, "two_strips") ? 128 : 256;
        launch.stages = 2;
    }
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    launch.blocks = tg_ceil_div(tg_dim(p, "M"), m) * tg_ceil_div(tg_dim(p, "N"), n);
    return tg_record(
        planner, &launch,
        TG_ARGS(tg_arg_staged(p->in[0], m, k), tg_arg_staged(p->in[1], k, n), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(tile_integer_mma, .plan = plan_integers);

static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){.relative = tg_mma_error((double)tg_dim(p, "K"))};
}

TG_OP(tile_mixed_mma, .doc = "1 + a b in f32, where one operand or both hold 8-bit integers.",
      .inputs = {{"a", "[M, K]", TG_TYPE(TG_BF16) | TG_TYPE(TG_I8)},
                 {"b", "[K, N]", TG_TYPE(TG_F16) | TG_INT8S, .transposed_by = "trans_b"}},
      .outputs = {{"c", "[M, N]", TG_TYPE(TG_F32)}}, .attrs = {{"trans_b", TG_ATTR_BOOL}},
      .reference = reference, .independent = "M N", .error = error,
      .cases = TG_LINES("M=130 N=32 K=144 trans_b=0,1 b.dtype=u8", "dtype=i8 M=9 N=130 K=133 b.dtype=f16",
                        "dtype=i8 M=8 N=256 K=1024 trans_b=1 b.dtype=i8"));

TG_TILE_KERNEL(tile_mixed_mma);

static tg_status plan_mixed(tg_planner *planner, const tg_problem *p) {
    return tg_plan_multiply(planner, &tile_mixed_mma_kernel,
                            TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(tile_mixed_mma, .plan = plan_mixed);
