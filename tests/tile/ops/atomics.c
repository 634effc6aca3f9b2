#include "named_tile.h"
#include "square.h"
#include <math.h>

static bool adds(int64_t which) {
    return which != IS_max && which != IS_min && which != IS_max_at && which != IS_min_at;
}

static void update(const tg_tensor *y, int64_t which, int64_t row, int64_t col, double value) {
    if (row < 0 || row >= tg_rows(y) || col < 0 || col >= tg_cols(y))
        return;
    double old = tg_get_at(y, row, col);
    tg_set_at(y, row, col,
              adds(which)                             ? old + value
              : which == IS_max || which == IS_max_at ? fmax(old, value)
                                                      : fmin(old, value));
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    int64_t which = tg_attr_int(p, "primitive"), side = 32;
    for (int64_t at = 0; at < tg_element_count(y); at++)
        tg_set(y, at, 1);
    for (int64_t at = 0; at < tg_rows(x); at++) {
        int64_t i = at % tg_rows(y), row = (int64_t)tg_get(p->in[1], i);
        for (int64_t j = 0; j < tg_cols(x); j++) {
            int64_t col = (int64_t)tg_get(p->in[2], j);
            if (which == IS_count_at)
                update(y, which, 0, col, i == 0 && at / tg_rows(y) < 3 ? 2 : 0);
            else if (which >= IS_add_at)
                update(y, which, row, col, tg_get_at(x, at, j));
            else if ((which != IS_add_row || i % side == 0) && (which != IS_add_column || j % side == 0))
                update(y, which, i, j, tg_get_at(x, at, j));
        }
    }
}

/* Sums of small whole numbers are exact in any order, even in bf16. */
static void fill_x(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    fill_between(x, seed, -3, 3);
    if (!adds(tg_attr_int(p, "primitive")) && (TG_TYPE(x->dtype) & TG_FLOATS))
        for (int64_t at = 0; at < tg_element_count(x); at += 7)
            tg_set(x, at, at % 2 ? NAN : -(double)NAN);
}

static void fill_indices(const tg_problem *p, const tg_tensor *indices, uint64_t seed) {
    (void)p;
    fill_between(indices, seed, -2, tg_cols(indices) + 2);
}

#define AS_CASE(name) "B=3 M=35 N=40 map=runs,mma primitive=" #name,

TG_OP(tile_atomics, .doc = "atomic_add, atomic_max and atomic_min, by position and by index.",
      .inputs = {{"x", "[B, M, N]", TG_FLOATS | TG_INDICES, .fill = fill_x},
                 {"rows", "[M]", TG_TYPE(TG_I32), .fill = fill_indices},
                 {"cols", "[N]", .like = "rows", .fill = fill_indices}},
      .outputs = {{"y", "[M, N]", .like = "x"}},
      .attrs = {MAP_ATTR, {"primitive", TG_ATTR_STR, .choices = CHOICES(ATOMICS)}}, .reference = reference,
      .error = no_error,
      .cases = TG_LINES(ATOMICS(AS_CASE) "dtype=f32 B=2000 M=3 N=35 primitive=add,add_at"));

TG_TILE_KERNEL(tile_float_sums);
TG_TILE_KERNEL(tile_float_bounds);
TG_TILE_KERNEL(tile_integer_atomics);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    int64_t which = tg_attr_int(p, "primitive");
    const tg_kernel *kernel = TG_TYPE(p->in[0]->dtype) & TG_INDICES ? &tile_integer_atomics_kernel
                              : adds(which)                         ? &tile_float_sums_kernel
                                                                    : &tile_float_bounds_kernel;
    tg_arg args[] = {tg_arg_view(p->in[0]),  tg_arg_column(p->in[1]), tg_arg_index_view(p->in[2]),
                     tg_arg_view(p->out[0]), tg_arg_int(-1),          {.kind = TG_ARG_END}};
    TG_TRY(plan_squares(planner, p, kernel, p->out[0], args));
    args[4] = tg_arg_int(which);
    return plan_squares(planner, p, kernel, p->in[0], args);
}

TG_TILE_IMPL(tile_atomics, .plan = plan);
