// Each block takes ROWS whole rows.
#include <tilegym/tile/tile.h>
using namespace tile;

// Nothing is sorted. Newton's method raises the threshold from 1 below the maximum; each step drops some
// elements, and one that drops none has found it. That takes under ten passes on usual rows.
template <int ROWS, int COLS> TILE_FN void sparsemax(View in, View out) {
    auto x = sweep<ROWS, COLS>(in, -inf);
    auto top = full<ROWS, 1>(-inf);
    for (Index j = 0; j < x.tiles; ++j)
        top = max(top, row_max(x.at(j)));
    auto shift = select(top == -inf, 0.0f, top), threshold = full<ROWS, 1>(-1.0f), kept = full<ROWS, 1>(inf);
    auto is_open = kept > 0.0f;
    while (any(is_open)) {
        auto excess = zeros<ROWS, 1>(), count = zeros<ROWS, 1>();
        for (Index j = 0; j < x.tiles; ++j) {
            auto above = x.at(j) - shift - threshold;
            excess += row_sum(select(above <= 0.0f, 0.0f, above));
            count += row_sum(select(above <= 0.0f, 0.0f, full<ROWS, COLS>(1.0f)));
        }
        threshold = select(is_open & (count > 0.0f), threshold + (excess - 1.0f) / count, threshold);
        is_open = is_open & (count < kept) & (count > 1.0f);
        kept = count;
    }
    for (Index j = 0; j < x.tiles; ++j) {
        auto above = x.at(j) - shift - threshold;
        store(out, bid(), j, select(above <= 0.0f, 0.0f, above));
    }
}
TILE_EXPORT(sparsemax, 8, 128);

template <int ROWS, int COLS> TILE_FN void sparsemax_backward(View grad, View output, View dx) {
    auto dy = sweep<ROWS, COLS>(grad);
    auto y = sweep<ROWS, COLS>(output);
    auto total = zeros<ROWS, 1>(), count = zeros<ROWS, 1>();
    for (Index j = 0; j < y.tiles; ++j) {
        auto part = y.at(j), is_kept = select(part <= 0.0f, 0.0f, part * 0.0f + 1.0f); // NaN stays
        total += row_sum(select(part <= 0.0f, 0.0f, dy.at(j)));
        count += row_sum(is_kept);
    }
    auto mean = total / count;
    for (Index j = 0; j < y.tiles; ++j)
        store(dx, bid(), j, select(y.at(j) <= 0.0f, 0.0f, dy.at(j) - mean));
}
TILE_EXPORT(sparsemax_backward, 8, 128);
