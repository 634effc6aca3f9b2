#include "square.h"

static double gathered(const tg_tensor *view, const tg_tensor *rows, int64_t n, int64_t shift, int64_t col) {
    int64_t row = (int64_t)tg_get(rows, n) + shift;
    return row >= 0 && row < tg_rows(view) ? tg_get_at(view, row, col) : 0;
}

static void reference(const tg_problem *p) {
    for (int64_t m = 0; m < tg_dim(p, "M"); m++) {
        for (int64_t n = 0; n < tg_dim(p, "N"); n++) {
            double sum = 0;
            for (int64_t tap = 0; tap < 2; tap++)
                for (int64_t col = 0; col < tg_cols(p->in[0]); col++)
                    sum += gathered(p->in[0], p->in[2], m, tap, col) *
                           gathered(p->in[1], p->in[3], n, -tap, col);
            tg_set_at(p->out[0], m, n, sum);
            tg_set_at(p->out[1], m, n, sum);
        }
    }
}

/* Some lie outside the view. Of the 64-bit ones, some would lie inside if they were cut to 32 bits. */
static void fill_rows(const tg_problem *p, const tg_tensor *rows, uint64_t seed) {
    fill_between(rows, seed, -3, tg_dim(p, "R") + 2);
    for (int64_t i = 4; rows->dtype == TG_I64 && i < tg_element_count(rows); i += 5)
        tg_set(rows, i, tg_get(rows, i) + (i % 2 ? 0x1p32 : -0x1p32));
}

TG_OP(tile_gathered,
      .doc = "a[a_rows] times b[b_rows] transposed, plus the same of a[a_rows + 1] and b[b_rows - 1].",
      .inputs = {{"a", "[R, K]", TG_FLOATS, .fill = fill_small},
                 {"b", "[R, K]", .like = "a", .fill = fill_small},
                 {"a_rows", "[M]", TG_TYPE(TG_I64), .fill = fill_rows},
                 {"b_rows", "[N]", TG_TYPE(TG_I32), .fill = fill_rows}},
      .outputs = {{"multiply_rows", "[M, N]", TG_TYPE(TG_F32)}, {"staged", "[M, N]", TG_TYPE(TG_F32)}},
      .reference = reference, .independent = "M N", .error = no_error,
      .cases = TG_LINES("R=11 K=136 M=133 N=9", "dtype=bf16 R=40 K=67,8 M=9 N=70"));

TG_TILE_KERNEL(tile_gathered);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_arg a_rows = tg_arg_column(p->in[2]), b_rows = tg_arg_column(p->in[3]);
    return tg_plan_multiply_rows(planner, &tile_gathered_kernel,
                                 TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0]),
                                         tg_arg_view(p->out[1]), tg_arg_index_view(&a_rows.tensor),
                                         tg_arg_index_view(&b_rows.tensor)));
}

TG_TILE_IMPL(tile_gathered, .plan = plan);
