#include "square.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    int64_t m = tg_dim(p, "M"), n = tg_dim(p, "N");
    for (int64_t at = 0; at < tg_rows(x); at++) {
        int64_t i = at % m, top = at - i;
        for (int64_t j = 0; j < n; j++) {
            int64_t row = (int64_t)tg_get(p->in[1], i), col = (int64_t)tg_get(p->in[2], j);
            bool inside = row >= 0 && row < m && col >= 0 && col < n,
                 even = (int64_t)tg_get(p->in[2], n - 1) % 2 == 0;
            tg_set_at(p->out[0], at, j, inside ? tg_get_at(x, top + row, col) : 7);
            tg_set_at(p->out[1], at, j, tg_get_at(x, top + m - 1 - i, n - 1 - j));
            tg_set_at(p->out[2], at, j, i < m / 2 ? tg_get_at(x, at + m / 3, j) : -1);
            tg_set_at(p->out[3], at, j, even ? tg_get_at(x, m - 1, n / 2) : tg_get_at(x, top + m / 2, 0));
        }
    }
}

/* Some are out of range at each end. In i64, the first is one that 32 bits would take for 1. */
static void fill_indices(const tg_problem *p, const tg_tensor *indices, uint64_t seed) {
    (void)p;
    int64_t extent = tg_cols(indices);
    fill_between(indices, seed, -extent / 4 - 1, extent + extent / 4);
    if (extent > 0 && indices->dtype == TG_I64)
        tg_set(indices, 0, 0x1p32 + 1);
}

TG_OP(tile_places, .doc = "gather, scatter, row_range, element and slice.",
      .inputs = {{"x", "[..., M, N]", TG_TYPE(TG_F32) | TG_TYPE(TG_BF16)},
                 {"rows", "[M]", TG_INDICES, .fill = fill_indices},
                 {"cols", "[N]", .like = "rows", .fill = fill_indices}},
      .outputs = {{"gathered", "[..., M, N]", .like = "x"},
                  {"mirrored", "[..., M, N]", .like = "x"},
                  {"middle", "[..., M, N]", .like = "x"},
                  {"corner", "[..., M, N]", .like = "x"}},
      .attrs = {MAP_ATTR}, .reference = reference, .error = no_error,
      .cases = TG_LINES("batch=2x3 M=70 N=40 map=runs,mma",
                        "dtype=f32 batch=2 M=33 N=67 rows.dtype=i64 map=warps seed=1,2,3"));

TG_TILE_KERNEL(tile_places);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_squares(planner, p, &tile_places_kernel, p->in[0],
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_column(p->in[1]), tg_arg_index_view(p->in[2]),
                                tg_arg_view(p->out[0]), tg_arg_view(p->out[1]), tg_arg_view(p->out[2]),
                                tg_arg_view(p->out[3])));
}

TG_TILE_IMPL(tile_places, .plan = plan);
