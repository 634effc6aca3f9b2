// Between tiles in registers and staged tiles.
#pragma once
#include <tilegym/tile/cuda/shared.h>
#if TILE_HOPPER
#include <tilegym/hopper/tma.h>
#endif

namespace tile {

template <class T, int ROWS, int COLS, bool ROW_MAJOR>
TILE_FN Tile<Wide<T>, ROWS, COLS> values_of(const SharedTile<T, ROWS, COLS, ROW_MAJOR> &tile) {
    constexpr int WIDTH = ROW_MAJOR && COLS % 2 == 0 ? 2 : 1;
    Tile<Wide<T>, ROWS, COLS> result = {};
    for_held<ROWS, COLS, WIDTH>([&](int r, int c) {
        if (is_producer() || !has_row<ROWS>(r) || !has_col<COLS>(c))
            return;
        auto part = *reinterpret_cast<const Packet<T, WIDTH> *>(
            tile.at(first_row<ROWS>() + row_step(r), first_col<COLS>() + col_step(c)));
        TILE_UNROLL for (int n = 0; n < WIDTH; ++n) result.held[r][c + n] = part.get(n);
    });
    return result;
}

namespace inner {

// Each Site has memory of its own. The first barrier waits for those who still read what it held before.
template <class T, class Site, int ROWS, int COLS>
TILE_FN SharedTile<T, ROWS, COLS, true> restaged(const Tile<float, ROWS, COLS> &tile) {
    using Stage = SharedTile<T, ROWS, COLS, true>;
    using Stored = Either<same<T, tf32>, float, T>;
    static_assert(COLS % 2 == 0, "a tile that is staged from registers needs an even number of columns");
    __shared__ alignas(1024) char memory[Stage::BYTES];
    Stage stage{memory};
    if (is_producer())
        return stage;
    sync_block();
    for_held<ROWS, COLS, 2>([&](int r, int c) {
        T *place =
            stage.near(first_row<ROWS>() + row_step(r - r % 2), first_col<COLS>(), r % 2 * 8, col_step(c));
        if (owns<ROWS, COLS>(r, c))
            reinterpret_cast<Packet<Stored, 2> *>(place)->set(&tile.held[r][c]);
    });
#if TILE_HOPPER
    hopper::fence_async_reads();
#endif
    sync_block();
    return stage;
}

} // namespace inner

template <class Site, AnyView V, int ROWS, int COLS>
TILE_FN auto staged_at(const V &, const Tile<float, ROWS, COLS> &tile) {
    return inner::restaged<typename V::Element, Site>(tile);
}

} // namespace tile
