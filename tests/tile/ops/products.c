#include "square.h"
#include <math.h>
#include <tilegym/tiling.h>

enum { SIDE = 64, WIDTH = 32, LINE_BYTES = 128 };

static void reference(const tg_problem *p) {
    const tg_tensor *q = p->in[0], *k = p->in[1], *v = p->in[2];
    for (int64_t row = 0; row < tg_rows(q); row++) {
        double sums[WIDTH] = {0}, top = 0, total = 0;
        for (int64_t key = 0; key < tg_rows(k) - tg_rows(k) / 4; key++) {
            double score = 0;
            for (int col = 0; col < WIDTH; col++)
                score += tg_get_at(q, row, col) * tg_get_at(k, key, col);
            top = fmax(top, score);
            score = kept_as(v->dtype, score);
            for (int col = 0; col < WIDTH; col++)
                sums[col] += score * tg_get_at(v, key, col);
        }
        for (int col = 0; col < WIDTH; col++) {
            tg_set_at(p->out[0], row, col, sums[col]);
            total += sums[col];
        }
        tg_set(p->out[1], row, top);
        tg_set(p->out[2], row, total);
    }
}

/* Integers make every sum exact in any order, so the test can ask for the one rounding of the scores and no
 * other. These give scores that neither 16-bit type can hold. */
static void fill_wide(const tg_problem *p, const tg_tensor *tensor, uint64_t seed) {
    (void)p;
    fill_between(tensor, seed, -40, 40);
}

/* What row_range leaves out must not be multiplied, even by zero. */
static void fill_values(const tg_problem *p, const tg_tensor *v, uint64_t seed) {
    (void)p;
    fill_between(v, seed, -2, 2);
    for (int64_t i = (tg_rows(v) - tg_rows(v) / 4) * WIDTH; i < tg_element_count(v); i++)
        tg_set(v, i, NAN);
}

TG_OP(tile_products, .doc = "Two chained products, and reductions of their accumulators.",
      .inputs = {{"q", "[M, 32]", TG_FLOATS | TG_TYPE(TG_I8), .fill = fill_wide},
                 {"k", "[S, 32]", .like = "q", .fill = fill_wide},
                 {"v", "[S, 32]", .like = "q", .fill = fill_values}},
      .outputs = {{"y", "[M, 32]", TG_TYPE(TG_F32)},
                  {"top", "[M]", TG_TYPE(TG_F32)},
                  {"total", "[M]", TG_TYPE(TG_F32)}},
      .reference = reference, .independent = "M", .error = no_error,
      .cases = TG_LINES("M=5 S=88", "M=66 S=20", "M=1,2 S=1,600"));

TG_TILE_KERNEL(tile_products);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    int line = LINE_BYTES / (int)tg_dtype_size(p->in[0]->dtype);
    tg_launch launch = tg_mma_launch(planner, &tile_products_kernel,
                                     TG_SIZES({{SIDE, line, line}}, {{2 * SIDE, line, line}}));
    launch.blocks = tg_ceil_div(tg_dim(p, "M"), launch.tile[0]);
    line = launch.tile[1];
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_staged(p->in[1], line, line),
                             tg_arg_staged(p->in[2], line, line), tg_arg_view(p->out[0]),
                             tg_arg_column(p->out[1]), tg_arg_column(p->out[2])));
}

TG_TILE_IMPL(tile_products, .plan = plan);
