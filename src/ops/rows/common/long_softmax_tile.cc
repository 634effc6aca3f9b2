// Three steps, of which only the small second one takes whole rows. So even one row fills the GPU.
#include <tilegym/tile/tile.h>
using namespace tile;

// -inf minus -inf would be NaN.
TILE_FN auto shift_for(const auto &top) { return select(top == -inf, 0.0f, top); }

template <int ROWS, int COLS> TILE_FN void sum_piece_exponentials(View in, View tops, View totals) {
    auto [i, j] = place<ROWS, COLS>(in);
    auto x = load<ROWS, COLS>(in, i, j, -inf);
    auto top = max(full<ROWS, 1>(-inf), row_max(x));
    store(tops, i, j, top);
    store(totals, i, j, row_sum(exp(x - shift_for(top))));
}
TILE_EXPORT(sum_piece_exponentials, 1, 4096);

template <int ROWS, int COLS>
TILE_FN void join_exponentials(View piece_tops, View piece_totals, View shifts, View totals) {
    auto tops = sweep<ROWS, COLS>(piece_tops, -inf);
    auto parts = sweep<ROWS, COLS>(piece_totals);
    auto top = full<ROWS, 1>(-inf), total = zeros<ROWS, 1>();
    for (Index j = 0; j < tops.tiles; ++j)
        top = max(top, row_max(tops.at(j)));
    for (Index j = 0; j < tops.tiles; ++j)
        total = total + row_sum(parts.at(j) * exp(tops.at(j) - shift_for(top)));
    store(shifts, bid(), 0, shift_for(top));
    store(totals, bid(), 0, total);
}
TILE_EXPORT(join_exponentials, 8, 128);

template <int ROWS, int COLS>
TILE_FN void finish_softmax(View in, View shifts, View totals, View out, Const gives_logs) {
    auto [i, j] = place<ROWS, COLS>(in);
    auto x = load<ROWS, COLS>(in, i, j) - load<ROWS, 1>(shifts, i, 0);
    auto total = load<ROWS, 1>(totals, i, 0);
    if (gives_logs)
        store(out, i, j, x - select(total == 0.0f, 0.0f, log(total)));
    else
        store(out, i, j, exp(x) * select(total == 0.0f, 0.0f, 1.0f / total));
}
TILE_EXPORT(finish_softmax, 1, 1024);
