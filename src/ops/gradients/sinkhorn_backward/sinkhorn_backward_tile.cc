// Each block holds one matrix, as logarithms, so that a round can be undone by adding what it subtracted.
// That is kept for KEPT rounds. To go further back, the block runs the earlier rounds again.
#include <tilegym/tile/tile.h>
using namespace tile;

constexpr int KEPT = 32;

// Only the first round meets logarithms of any size. These are its two halves.
TILE_FN auto with_unit_rows(auto x, auto in_rows) {
    x = x - row_max(x);
    return select(in_rows, x - log(row_sum(exp(x))), -inf);
}
TILE_FN auto with_unit_cols(auto x, auto in_cols) {
    x = x - col_max(x);
    return select(in_cols, x - log(col_sum(exp(x))), -inf);
}

template <int SIDE> TILE_FN void sinkhorn_backward(View x, View grad, View dx, Index iterations) {
    auto in_rows = iota_rows<SIDE>() < x.rows;
    auto in_cols = cols_within<SIDE>(x, 0);
    auto col_slot = cast<int>(iota_cols<KEPT>());
    auto row_slot = cast<int>(iota_rows<KEPT>());
    auto after_first_rows = [=] { return with_unit_rows(load<SIDE, SIDE>(x, 0, 0, -inf), in_rows); };
    auto d = load<SIDE, SIDE>(grad, 0, 0);
    for (int end = int(iterations); end > 1; end -= KEPT) {
        auto logs = with_unit_cols(after_first_rows(), in_cols);
        auto off_rows = zeros<SIDE, KEPT>();
        auto off_cols = zeros<KEPT, SIDE>();
        for (int round = 1; round < end; ++round) {
            auto off_row = select(in_rows, log(row_sum(exp(logs))), 0.0f);
            logs -= off_row;
            auto off_col = select(in_cols, log(col_sum(exp(logs))), 0.0f);
            logs -= off_col;
            off_rows = select(col_slot == round % KEPT, off_row, off_rows);
            off_cols = select(row_slot == round % KEPT, off_col, off_cols);
        }
        if (end == iterations)
            d *= exp(logs);
        for (int round = end - 1; round >= 1 && round >= end - KEPT; --round) {
            d -= exp(logs) * col_sum(d);
            logs += col_sum(select(row_slot == round % KEPT, off_cols, 0.0f));
            d -= exp(logs) * row_sum(d);
            logs += row_sum(select(col_slot == round % KEPT, off_rows, 0.0f));
        }
    }
    auto halfway = after_first_rows();
    auto y = exp(with_unit_cols(halfway, in_cols));
    if (iterations == 1)
        d *= y;
    d -= y * col_sum(d);
    store(dx, 0, 0, d - exp(halfway) * row_sum(d));
}
TILE_EXPORT(sinkhorn_backward, 32);
