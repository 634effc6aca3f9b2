#include "common/pieces.h"

enum { LONGEST_WHOLE_ROW = 1 << 18, SHORTEST_PIECE = 1 << 14, MOST_PIECES = 2048 };

static tg_tensor as_pieces(const tg_tensor *x, int64_t start, int64_t count, int64_t length) {
    tg_tensor pieces = tg_narrow(x, -1, start, count * length);
    int last = pieces.rank++;
    pieces.shape[last] = length;
    pieces.stride[last] = pieces.stride[last - 1];
    pieces.shape[last - 1] = count;
    pieces.stride[last - 1] *= length;
    return pieces;
}

bool tgi_cut_rows(const tg_tensor *x, tgi_pieces *pieces) {
    int64_t cols = tg_cols(x);
    if (cols <= LONGEST_WHOLE_ROW || x->rank == TG_MAX_RANK)
        return false;
    int64_t length = tg_ceil_div(cols, (int64_t)MOST_PIECES * SHORTEST_PIECE) * SHORTEST_PIECE;
    int64_t count = tg_ceil_div(cols, length), last = (count - 1) * length;
    *pieces =
        (tgi_pieces){length, count, {as_pieces(x, 0, count - 1, length), as_pieces(x, last, 1, cols - last)}};
    return true;
}

tg_tensor tgi_piece_results(tg_planner *planner, const tgi_pieces *pieces, tg_dtype dtype) {
    tg_tensor model = pieces->part[0];
    model.shape[model.rank - 2] = pieces->count;
    return tg_scratch(planner, dtype, model.rank - 1, model.shape);
}

tg_arg tgi_part_results(const tg_tensor *results, int part) {
    int64_t last = tg_cols(results) - 1;
    tg_tensor some = part == 0 ? tg_narrow(results, -1, 0, last) : tg_narrow(results, -1, last, 1);
    return tg_arg_column(&some);
}
