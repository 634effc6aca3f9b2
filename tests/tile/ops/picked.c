#include "square.h"

#include <tilegym/tiling.h>

enum { SIDE = 64, PAGES = 3 };

static void reference(const tg_problem *p) {
    for (int64_t m = 0; m < tg_dim(p, "M"); m++) {
        for (int64_t n = 0; n < tg_dim(p, "N"); n++) {
            double sum = 0;
            for (int64_t k = 0; k < tg_dim(p, "K"); k++) {
                int64_t page = (int64_t)tg_get(p->in[2], k / SIDE);
                sum += tg_get_at(p->in[0], m, k) * tg_get_at(p->in[1], page * tg_dim(p, "N") + n, k % SIDE);
            }
            tg_set_at(p->out[0], m, n, sum);
        }
    }
}

static void fill_table(const tg_problem *p, const tg_tensor *table, uint64_t seed) {
    (void)p;
    fill_between(table, seed, 0, PAGES - 1);
}

TG_OP(tile_picked, .doc = "a times the transpose of the pages that the table lists, side by side.",
      .inputs = {{"a", "[M, K]", TG_FLOATS, .fill = fill_small},
                 {"pages", "[3, N, 64]", .like = "a", .fill = fill_small},
                 {"table", "[(K+63)/64]", TG_TYPE(TG_I32), .fill = fill_table}},
      .outputs = {{"c", "[M, N]", TG_TYPE(TG_F32)}}, .reference = reference, .error = no_error,
      .cases = TG_LINES("M=70 N=9 K=712", "dtype=bf16 M=9 N=70 K=67"));

TG_TILE_KERNEL(tile_picked);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_launch launch = tg_mma_launch(planner, &tile_picked_kernel, TG_SIZES({{SIDE, SIDE, SIDE}}));
    launch.blocks = tg_ceil_div(tg_dim(p, "M"), SIDE) * tg_ceil_div(tg_dim(p, "N"), SIDE);
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]),
                             tg_arg_index_view(p->in[2])));
}

TG_TILE_IMPL(tile_picked, .plan = plan);
