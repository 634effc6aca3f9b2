#include "square.h"
#include <math.h>

enum { SIDE = 29 };

static void reference(const tg_problem *p) {
    for (int64_t row = 0; row < tg_rows(p->in[0]); row++) {
        int64_t top = row - row % SIDE;
        for (int64_t col = 0; col < SIDE; col++) {
            double sum = row - top == col;
            for (int64_t k = 0; k < row - top; k++)
                sum -= tg_get_at(p->in[0], row, k) * tg_get_at(p->out[0], top + k, col);
            tg_set_at(p->out[0], row, col, sum);
        }
    }
}

/* Small integers keep every sum exact. What is not below the diagonal must not be read. */
static void fill(const tg_problem *p, const tg_tensor *x, uint64_t seed) {
    (void)p;
    fill_between(x, seed, -1, 1);
    for (int64_t row = 0; row < tg_rows(x); row++)
        for (int64_t col = row % SIDE; col < SIDE; col++)
            tg_set_at(x, row, col, NAN);
}

TG_OP(tile_triangle, .doc = "invert_unit_lower.",
      .inputs = {{"x", "[B, 29, 29]", TG_TYPE(TG_F32), .fill = fill}},
      .outputs = {{"y", "[B, 29, 29]", .like = "x"}}, .attrs = {MAP_ATTR}, .reference = reference,
      .error = no_error, .cases = TG_LINES("B=3 map=runs,warps,mma"));

TG_TILE_KERNEL(tile_triangle);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_squares(planner, p, &tile_triangle_kernel, p->in[0],
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0])));
}

TG_TILE_IMPL(tile_triangle, .plan = plan);
