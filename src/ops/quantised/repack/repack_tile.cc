// Each block makes one tile of y, whose rows are output channels and whose elements are pairs of codes.
#include "common/offsets_tile.h"
using namespace tile;

// A word holds one channel's codes for eight inputs.
template <int ROWS, int COLS> TILE_FN void repack_inputs(View y, IndexView words, IndexView order) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto channels = row_indices<ROWS>(i);
    auto code_at = [=](auto k) {
        auto from = order ? gather(order, Index(0), k) : k;
        return cast<int>(gather(words, from >> 3, channels)) >> cast<int>(from & 7) * 4 & 15;
    };
    auto first = col_indices<COLS>(j) * 2;
    store(y, i, j, cast<float>(code_at(first) | code_at(first + 1) << 4));
}
TILE_EXPORT(repack_inputs, 16, 64);

// A word holds eight channels' codes.
template <int ROWS, int COLS>
TILE_FN void repack_channels(View y, IndexView words, Index evens_first, Index added) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto channels = row_indices<ROWS>(i);
    auto own = cast<int>(channels) & 7;
    auto shift = (evens_first ? own / 2 + own % 2 * 4 : own) * 4;
    auto code_at = [=](auto k) {
        return select(k < words.rows, cast<int>(gather(words, k, channels >> 3) + added) >> shift & 15, 0);
    };
    auto first = col_indices<COLS>(j) * 2;
    store(y, i, j, cast<float>(code_at(first) | code_at(first + 1) << 4));
}
TILE_EXPORT(repack_channels, 16, 64);

// One block reads all of the order, and has nothing more to do unless an index is out of range.
template <int COLS> TILE_FN void check_order(IndexView order, View scales) {
    auto is_bad = full<1, COLS>(false);
    for (Index j = 0; j < tiles<COLS>(order.cols); ++j) {
        auto from = load<1, COLS>(order, 0, j);
        is_bad = is_bad | (from < 0) | (from >= order.cols);
    }
    if (any(is_bad))
        row_offsets::fill_with_nan<COLS>(scales);
}
TILE_EXPORT(check_order, 512);
