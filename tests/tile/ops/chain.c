#include "square.h"
#include <tilegym/tiling.h>

enum { SIDE = 64 };

static void reference(const tg_problem *p) {
    const tg_tensor *q = p->in[0], *k = p->in[1], *v = p->in[2];
    for (int64_t row = 0; row < tg_rows(q); row++) {
        double sums[SIDE] = {0}, scale = 1;
        for (int64_t j = 0; j < tg_ceil_div(tg_rows(k), SIDE); j++)
            scale *= j % 3 == 1 ? 1 : (row + j) % 3 ? 2 : -0.5;
        for (int64_t key = 0; key < tg_rows(k); key++) {
            double dot = 0;
            for (int64_t col = 0; col < tg_cols(q); col++)
                dot += tg_get_at(q, row, col) * tg_get_at(k, key, col);
            for (int64_t col = 0; col < tg_cols(v); col++)
                sums[col] += dot * tg_get_at(v, key, col);
        }
        for (int64_t col = 0; col < tg_cols(v); col++)
            tg_set_at(p->out[0], row, col, scale * sums[col]);
    }
}

TG_OP(tile_chain, .doc = "chain(), with a function that scales the sum so far in some of its steps.",
      .inputs = {{"q", "[M, 40]", TG_FLOATS, .fill = fill_small},
                 {"k", "[S, 40]", .like = "q", .fill = fill_small},
                 {"v", "[S, 24]", .like = "q", .fill = fill_small}},
      .outputs = {{"y", "[M, 24]", TG_TYPE(TG_F32)}}, .reference = reference, .error = no_error,
      .cases = TG_LINES("M=131 S=200", "dtype=bf16 M=3 S=1,300"));

TG_TILE_KERNEL(tile_chain);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_launch launch = tg_mma_launch(planner, &tile_chain_kernel, TG_SIZES({{2 * SIDE, SIDE}}));
    launch.blocks = tg_ceil_div(tg_dim(p, "M"), launch.tile[0]);
    return tg_record(
        planner, &launch,
        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(tile_chain, .plan = plan);
