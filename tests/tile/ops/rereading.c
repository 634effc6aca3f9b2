#include "square.h"
#include <tilegym/tiling.h>

enum { SIDE = 64 };

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    for (int64_t row = 0; row < tg_rows(x); row++) {
        double total = 0;
        for (int64_t col = 0; col < tg_cols(x); col++) {
            total += tg_get_at(x, row, col);
            tg_set_at(p->out[0], row, col, tg_get_at(x, row, col));
        }
        tg_set(p->out[2], row, total);
        for (int64_t other = 0; other < tg_rows(x); other++) {
            double dot = 0;
            for (int64_t col = 0; col < tg_cols(x); col++)
                dot += tg_get_at(x, row, col) * tg_get_at(x, other, col);
            tg_set_at(p->out[1], row, other, dot);
        }
    }
}

TG_OP(tile_rereading, .doc = "Three kernels that keep a view's tiles in ways that their plans do not state.",
      .inputs = {{"x", "[M, N]", TG_TYPE(TG_BF16), .fill = fill_small}},
      .outputs = {{"hold", "[M, N]", TG_TYPE(TG_F32)},
                  {"both_streams", "[M, M]", TG_TYPE(TG_F32)},
                  {"narrow_sweep", "[M]", TG_TYPE(TG_F32)}},
      .reference = reference, .error = no_error, .cases = TG_LINES("M=67 N=200,67"));

TG_TILE_KERNEL(tile_only_holds);
TG_TILE_KERNEL(tile_both_streams);
TG_TILE_KERNEL(tile_narrow_sweep);

static tg_status record(tg_planner *planner, const tg_kernel *kernel, tg_arg x, const tg_tensor *y) {
    tg_launch launch = tg_mma_launch(planner, kernel, TG_SIZES({{SIDE}}));
    launch.blocks = tg_ceil_div(tg_rows(y), SIDE) * tg_ceil_div(tg_cols(y), SIDE);
    return tg_record(planner, &launch, TG_ARGS(x, tg_arg_view(y)));
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    TG_TRY(record(planner, &tile_only_holds_kernel, tg_arg_view(x), p->out[0]));
    TG_TRY(record(planner, &tile_both_streams_kernel, tg_arg_staged(x, SIDE, SIDE), p->out[1]));
    return tg_plan_rows(planner, &tile_narrow_sweep_kernel,
                        TG_ARGS(tg_arg_view(x), tg_arg_column(p->out[2])));
}

TG_TILE_IMPL(tile_rereading, .plan = plan);
