#include "square.h"
#include <math.h>

/* Every tie of the narrow types and the floats on either side of it, then what lies out of range. */
static void fill_ties(const tg_problem *p, const tg_tensor *values, uint64_t seed) {
    static const float far[] = {NAN, INFINITY, -INFINITY, 0x1.8p127f, 0x1.8p-127f, -0x1p40f, 0x1p31f, -0.0f};
    int64_t reach = TG_TYPE(p->in[0]->dtype) & TG_PAIRS ? 18 : 260;
    fill_between(values, seed, -4 * reach, 4 * reach);
    for (int64_t i = 0; i < tg_element_count(values); i++) {
        float value = i % 7 == 6 ? far[i / 7 % 8] : (float)tg_get(values, i) / 4;
        tg_set(values, i, i % 3 ? nextafterf(value, i % 3 == 1 ? INFINITY : -INFINITY) : value);
    }
}

static void pairs_reference(const tg_problem *p) {
    for (int64_t row = 0; row < tg_dim(p, "M"); row++) {
        for (int64_t col = 0; col < 2 * tg_dim(p, "N"); col++) {
            double value = tg_get_unpacked(p->in[0], row, col);
            tg_set_at(p->out[0], row, col, value);
            tg_set_at(p->out[1], col % 2 * tg_dim(p, "M") + row, col / 2, value);
            tg_set_packed(p->out[2], row, col, tg_get_at(p->in[1], row, col));
            tg_set_packed(p->out[3], row, col, tg_get_at(p->in[1], row, col));
        }
    }
}

TG_OP(tile_pairs, .doc = "Packing and unpacking of 4-bit values.",
      .inputs = {{"pairs", "[M, N]", TG_PAIRS}, {"values", "[M, 2N]", TG_TYPE(TG_F32), .fill = fill_ties}},
      .outputs = {{"load_unpacked", "[M, 2N]", TG_TYPE(TG_F32)},
                  {"unpack", "[2, M, N]", TG_TYPE(TG_F32)},
                  {"store_packed", "[M, N]", .like = "pairs"},
                  {"pack", "[M, N]", .like = "pairs"}},
      .attrs = {MAP_ATTR}, .reference = pairs_reference, .error = no_error,
      .cases = TG_LINES("M=35 N=19,48", "dtype=e2m1x2 M=67 N=35,48 map=warps,mma"));

TG_TILE_KERNEL(tile_pairs);
TG_TILE_KERNEL(tile_bytes);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_squares(
        planner, p, TG_TYPE(p->in[0]->dtype) & TG_PAIRS ? &tile_pairs_kernel : &tile_bytes_kernel, p->in[1],
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]), tg_arg_view(p->out[1]),
                tg_arg_view(p->out[2]), tg_arg_view(p->out[3])));
}

TG_TILE_IMPL(tile_pairs, .plan = plan);

static void bytes_reference(const tg_problem *p) {
    for (int64_t i = 0; i < tg_element_count(p->in[0]); i++) {
        tg_set(p->out[0], i, tg_get(p->in[0], i));
        tg_set(p->out[1], i, 0);
        tg_set(p->out[2], i, kept_as(p->in[0]->dtype, tg_get(p->in[1], i)));
        tg_set(p->out[3], i, tg_get(p->in[1], i));
    }
}

TG_OP(tile_bytes, .doc = "Reading, padding and rounding of i8, u8 and e8m0.",
      .inputs = {{"x", "[M, N]", TG_INT8S | TG_TYPE(TG_F8E8M0)},
                 {"values", "[M, N]", TG_TYPE(TG_F32), .fill = fill_ties}},
      .outputs = {{"load", "[M, N]", TG_TYPE(TG_F32)},
                  {"padding", "[M, N]", TG_TYPE(TG_F32)},
                  {"round_to", "[M, N]", TG_TYPE(TG_F32)},
                  {"store", "[M, N]", .like = "x"}},
      .attrs = {MAP_ATTR}, .reference = bytes_reference, .error = no_error,
      .cases = TG_LINES("M=35 N=37,48"));
TG_TILE_IMPL(tile_bytes, .plan = plan);

static void staged_reference(const tg_problem *p) {
    for (int64_t row = 0; row < tg_rows(p->out[0]); row++)
        for (int64_t col = 0; col < tg_cols(p->out[0]); col++)
            tg_set_at(p->out[0], row, col, tg_get_unpacked(p->in[0], row, col));
}

TG_OP(tile_staged_pairs, .doc = "Unpacking of a staged tile.",
      .inputs = {{"pairs", "[M, N]", TG_TYPE(TG_I4X2)}},
      .outputs = {{"unpack_columns", "[M, 2N]", TG_TYPE(TG_F32)}}, .reference = staged_reference,
      .error = no_error, .cases = TG_LINES("M=144 N=131,272"));

TG_TILE_KERNEL(tile_staged_pairs);

static tg_status plan_staged(tg_planner *planner, const tg_problem *p) {
    enum { SIDE = 128 };
    tg_launch launch = {.kernel = &tile_staged_pairs_kernel,
                        .tile = {SIDE, SIDE},
                        .blocks = tg_ceil_div(tg_dim(p, "M"), SIDE)};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC) {
        launch.map = TG_MAP_MMA;
        launch.threads = 128;
        launch.stages = 2;
    }
    return tg_record(planner, &launch, TG_ARGS(tg_arg_staged(p->in[0], SIDE, SIDE), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(tile_staged_pairs, .plan = plan_staged);
