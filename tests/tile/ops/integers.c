#include "square.h"
#include <stdlib.h>

static void reference(const tg_problem *p) {
    for (int64_t i = 0; i < tg_dim(p, "M"); i++) {
        for (int64_t j = 0; j < tg_dim(p, "N"); j++) {
            int64_t x = (int64_t)tg_get_at(p->in[0], i, j), row = (int64_t)tg_get(p->in[1], j), low = x % 64;
            uint32_t u = (uint32_t)x, v = (uint32_t)row, scrambled = v * 0x01000193u;
            int64_t results[] = {
                x * row + tg_attr_int(p, "offset"),
                (-x > row ? -x : row) - (llabs(x) < row ? llabs(x) : row),
                i * 1000 + j,
                i - j,
                x / row,
                x % row,
                ~x >> (row & 31),
                x % 1000 / 4,
                (uint32_t)(u * 0x9e3779b9u + v),
                (int64_t)((uint64_t)u * scrambled >> 32),
                (u << (v & 31) | u >> 7) ^ v,
                (low < row && low > -row) || (low == row) != (low > 60),
            };
            for (int64_t n = 0; n < p->out[0]->shape[0]; n++)
                tg_set_at(p->out[0], n * tg_dim(p, "M") + i, j, (double)results[n]);
            tg_set_at(p->out[1], i, j, u % 2);
        }
    }
}

static void fill_x(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)p;
    fill_between(x, seed, INT32_MIN, INT32_MAX);
}

static void fill_row(const tg_problem *p, const tg_tensor *row, uint64_t seed) {
    (void)p;
    fill_between(row, seed, 1, 255);
}

TG_OP(tile_integers, .doc = "Arithmetic, bit operations and comparisons on integer tiles.",
      .inputs = {{"x", "[M, N]", TG_INDICES, .fill = fill_x}, {"row", "[N]", .like = "x", .fill = fill_row}},
      .outputs = {{"y", "[12, M, N]", TG_TYPE(TG_I64)}, {"odd", "[M, N]", TG_TYPE(TG_BOOL)}},
      .attrs = {MAP_ATTR, {"offset", TG_ATTR_INT, {.i = INT64_C(5) << 40}, .runtime = true}},
      .reference = reference, .error = no_error,
      .cases = TG_LINES("M=70 N=80 map=runs,mma", "dtype=i32 M=33 N=35 map=warps"));

TG_TILE_KERNEL(tile_integers);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_squares(planner, p, &tile_integers_kernel, p->in[0],
                        TG_ARGS(tg_arg_index_view(p->in[0]), tg_arg_index_view(p->in[1]),
                                tg_arg_index_view(p->out[0]), tg_arg_index_view(p->out[1]),
                                tg_arg_attr("offset")));
}

TG_TILE_IMPL(tile_integers, .plan = plan);
