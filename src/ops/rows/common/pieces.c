#include "rows/common/pieces.h"

enum { LONGEST_WHOLE_ROW = 1 << 18, SHORTEST_PIECE = 1 << 14, MOST_PIECES = 2048, MOST_RESULTS = 1 << 18 };

static tg_tensor as_pieces(const tg_tensor *x, int64_t start, int64_t count, int64_t length) {
    tg_tensor pieces = tg_narrow(x, -1, start, count * length);
    int last = pieces.rank++;
    pieces.shape[last] = length;
    pieces.stride[last] = pieces.stride[last - 1];
    pieces.shape[last - 1] = count;
    pieces.stride[last - 1] *= length;
    return pieces;
}

bool tgi_cuts_rows(const tg_tensor *x) { return tg_cols(x) > LONGEST_WHOLE_ROW && x->rank < TG_MAX_RANK; }

/* Lays a result for each piece of x over the scratch. */
static tg_tensor results_in(const tg_tensor *scratch, const tg_tensor *x, int64_t count) {
    tg_tensor model = tg_narrow(x, -1, 0, count);
    return tg_view(scratch->data, scratch->dtype, scratch->device, model.rank, model.shape);
}

/* Halves the longest leading axis until the results fit. */
// NOLINTNEXTLINE(misc-no-recursion)
static tg_status plan_batches(tg_planner *planner, const tg_tensor *x, const tg_tensor *y, tgi_pieces pieces,
                              tgi_reduce_pieces *reduce) {
    if (tg_rows(x) * pieces.count <= MOST_RESULTS) {
        int64_t last = (pieces.count - 1) * pieces.length;
        pieces.part[0] = as_pieces(x, 0, pieces.count - 1, pieces.length);
        pieces.part[1] = as_pieces(x, last, 1, tg_cols(x) - last);
        pieces.values = results_in(&pieces.values, x, pieces.count);
        pieces.indices = results_in(&pieces.indices, x, pieces.count);
        return reduce(planner, &pieces, y);
    }
    int axis = 0;
    for (int other = 1; other < y->rank; other++)
        axis = y->shape[other] > y->shape[axis] ? other : axis;
    const int64_t bounds[] = {0, y->shape[axis] / 2, y->shape[axis]};
    tg_status status = TG_OK;
    for (int half = 0; half < 2 && status == TG_OK; half++) {
        int64_t first = bounds[half], count = bounds[half + 1] - first;
        tg_tensor some_x = tg_narrow(x, axis, first, count), some_y = tg_narrow(y, axis, first, count);
        status = plan_batches(planner, &some_x, &some_y, pieces, reduce);
    }
    return status;
}

tg_status tgi_plan_pieces(tg_planner *planner, const tg_tensor *x, const tg_tensor *y, bool with_indices,
                          tgi_reduce_pieces *reduce) {
    int64_t length = tg_ceil_div(tg_cols(x), (int64_t)MOST_PIECES * SHORTEST_PIECE) * SHORTEST_PIECE;
    tgi_pieces pieces = {.length = length, .count = tg_ceil_div(tg_cols(x), length)};
    int64_t all = tg_rows(x) * pieces.count, results = all < MOST_RESULTS ? all : MOST_RESULTS;
    if (with_indices)
        pieces.indices = tg_scratch(planner, TG_I64, 1, &results);
    pieces.values = tg_scratch(planner, TG_F32, 1, &results);
    return plan_batches(planner, x, y, pieces, reduce);
}

tg_arg tgi_part_results(const tg_tensor *results, int part) {
    int64_t last = tg_cols(results) - 1;
    tg_tensor some = part == 0 ? tg_narrow(results, -1, 0, last) : tg_narrow(results, -1, last, 1);
    return tg_arg_column(&some);
}
