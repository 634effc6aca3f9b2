#include "square.h"
#include <math.h>

typedef struct folded {
    double top, bottom, positives, total;
} folded;

static folded fold(const tg_tensor *x, int64_t row) {
    folded line = {NAN, NAN, 0, 0};
    for (int64_t col = 0; col < tg_cols(x); col++) {
        double value = tg_get_at(x, row, col);
        line = (folded){fmax(line.top, value), fmin(line.bottom, value), line.positives + (value > 0),
                        line.total + fabs(value)};
    }
    return line;
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], turned = tg_swap_axes(x, 0, 1);
    int64_t m = tg_rows(x), n = tg_cols(x);
    for (int64_t i = 0; i < m; i++) {
        folded row = fold(x, i);
        for (int64_t j = 0; j < n; j++) {
            set_stacked(p->out[0], i, j, (double[]){row.top, row.bottom, row.positives, 0});
            tg_set_at(p->out[1], i, j, row.total);
        }
    }
    for (int64_t j = 0; j < n; j++) {
        folded col = fold(&turned, j);
        for (int64_t i = 0; i < m; i++) {
            tg_set_at(p->out[0], 3 * m + i, j, col.top);
            tg_set_at(p->out[1], m + i, j, col.total + (double)m);
            tg_set_at(p->out[2], j, i, tg_get_at(x, i, j));
        }
    }
}

/* A column's sum also passes through its padding, up to a whole tile of twos. */
static tg_tolerance error(const tg_problem *p, int output) {
    double relative = tg_sum_error((double)(tg_dim(p, "M") + tg_dim(p, "N")));
    return output == 1 ? (tg_tolerance){relative, 128 * relative} : no_error(p, output);
}

TG_OP(tile_folds, .doc = "Reductions along rows and columns, and transpose.",
      .inputs = {{"x", "[M, N]", TG_TYPE(TG_F32)}},
      .outputs = {{"exact", "[4, M, N]", .like = "x"},
                  {"sums", "[2, M, N]", .like = "x"},
                  {"turned", "[N, M]", .like = "x"}},
      .attrs = {MAP_ATTR}, .reference = reference, .error = error,
      .cases = TG_LINES("M=68 N=72 map=runs,warps,mma data=normal,nan,masked", "M=1,33 N=1,35"));

TG_TILE_KERNEL(tile_folds);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return plan_squares(planner, p, &tile_folds_kernel, p->in[0],
                        TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0]), tg_arg_view(p->out[1]),
                                tg_arg_view(p->out[2])));
}

TG_TILE_IMPL(tile_folds, .plan = plan);
