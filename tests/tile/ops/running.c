#include "square.h"
#include <tilegym/tiling.h>

enum { ROWS = 64, COLS = 16, STEP = 256, FACTOR_COLUMN = 5 };

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *x = p->in[1], *w = p->in[2];
    for (int64_t row = 0; row < tg_rows(a); row++) {
        for (int64_t col = 0; col < tg_rows(x); col++) {
            double sum = 0;
            for (int64_t k = 0; k < tg_cols(a); k++) {
                int64_t place = k / STEP * STEP + FACTOR_COLUMN;
                double factor = place < tg_cols(a) && k % STEP < STEP / 2 ? tg_get_at(a, row, place) : 0;
                double weight = tg_get_unpacked(w, row, k) - tg_get(p->in[3], row);
                sum += ((1 + factor) * tg_get_at(a, row, k) + weight) * tg_get_at(x, col, k);
            }
            tg_set_at(p->out[0], row, col, sum);
        }
    }
}

static void fill_zeros(const tg_problem *p, const tg_tensor *zeros, uint64_t seed) {
    (void)p;
    fill_between(zeros, seed, -15, 15);
}

/* On Hopper, the long sums are split 2 ways and 8 ways. With an odd P there is no producer. */
TG_OP(tile_running, .doc = "Three products that run at once, one of them of 4-bit weights, in a split sum.",
      .inputs = {{"a", "[M, 2P]", TG_TYPE(TG_F16) | TG_TYPE(TG_BF16), .fill = fill_small},
                 {"x", "[N, 2P]", .like = "a", .fill = fill_small},
                 {"w", "[M, P]", TG_PAIRS},
                 {"zeros", "[M]", TG_TYPE(TG_F32), .fill = fill_zeros}},
      .outputs = {{"y", "[M, N]", TG_TYPE(TG_F32)}}, .reference = reference, .independent = "M N",
      .error = no_error,
      .cases = TG_LINES("M=67 N=17 P=144", "dtype=bf16 M=9 N=3 P=1040,1041 w.dtype=u4x2",
                        "dtype=f16 M=65 N=2 P=4112 w.dtype=e2m1x2"));

TG_TILE_KERNEL(tile_running);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_launch launch = tg_mma_launch(planner, &tile_running_kernel, TG_SIZES({{ROWS, COLS, STEP}}));
    launch.blocks = tg_ceil_div(tg_dim(p, "M"), ROWS) * tg_ceil_div(tg_dim(p, "N"), COLS);
    tg_split_sum(planner, &launch, tg_ceil_div(tg_cols(p->in[0]), STEP));
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->in[2]),
                             tg_arg_column(p->in[3]), tg_arg_view(p->out[0]), tg_arg_int(FACTOR_COLUMN)));
}

TG_TILE_IMPL(tile_running, .plan = plan);
