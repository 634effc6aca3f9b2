// Turning pairs of columns. Each operand comes as its low and high halves. Without high halves, the pairs are
// interleaved.
#pragma once
#include <tilegym/tile/tile.h>
using namespace tile;

// An interleaved pair has one angle for both its columns.
template <int ROWS, int COLS> TILE_FN auto angle_tile(auto view, Index i, Index j, bool interleaved) {
    return interleaved ? gather(view, row_indices<ROWS>(i), col_indices<COLS>(j) >> 1)
                       : load<ROWS, COLS>(view, i, j);
}

// Where a block's angles lie: in tile (i, j) of slice `own`, among the `slices` of each table.
struct AnglePlace {
    Index own, slices, tables, i, j;
};

// Each column comes from the table that its section names. Without sections there is one table.
template <int ROWS, int COLS>
TILE_FN auto angles_of(auto view, auto sections, const AnglePlace &at, bool interleaved) {
    auto angles = full<ROWS, COLS>(nan_value);
    if (sections) {
        auto chosen = angle_tile<1, COLS>(sections, 0, at.j, interleaved);
        for (Index table = 0; table < at.tables; ++table)
            angles = select(
                chosen == table,
                angle_tile<ROWS, COLS>(slice(view, table * at.slices + at.own), at.i, at.j, interleaved),
                angles);
    } else {
        angles = angle_tile<ROWS, COLS>(slice(view, at.own), at.i, at.j, interleaved);
    }
    return angles;
}

// The low half becomes low * keeps_low + high * to_low, and the like.
template <int ROWS, int COLS> struct Turn { Tile<float, ROWS, COLS> keeps_low, to_low, keeps_high, to_high; };

template <int ROWS, int COLS>
TILE_FN Turn<ROWS, COLS> turn_of(auto cosines, auto cosines_high, auto sines, auto sines_high, auto sections,
                                 auto sections_high, const AnglePlace &at, bool backward) {
    auto cos_low = angles_of<ROWS, COLS>(cosines, sections, at, !cosines_high);
    auto sin_low = angles_of<ROWS, COLS>(sines, sections, at, !cosines_high);
    Turn<ROWS, COLS> turn = {cos_low, sin_low, cos_low, sin_low};
    if (cosines_high) { // transposing the matrix swaps the sines
        auto sin_high = angles_of<ROWS, COLS>(sines_high, sections_high, at, false);
        turn.keeps_high = angles_of<ROWS, COLS>(cosines_high, sections_high, at, false);
        turn.to_low = backward ? sin_high : -sin_low;
        turn.to_high = backward ? -sin_low : sin_high;
    } else {
        turn.to_low = select((cast<int>(iota_cols<COLS>()) & 1) == int(backward), -sin_low, sin_low);
    }
    return turn;
}

template <int ROWS, int COLS>
TILE_FN void turn_tile(auto x_low, auto x_high, auto y_low, auto y_high, const auto &turn, Index s, Index i,
                       Index j) {
    auto low = load<ROWS, COLS>(slice(x_low, s), i, j);
    auto high = x_high ? load<ROWS, COLS>(slice(x_high, s), i, j) : swap_neighbours(low);
    store(slice(y_low, s), i, j, low * turn.keeps_low + high * turn.to_low);
    if (x_high)
        store(slice(y_high, s), i, j, high * turn.keeps_high + low * turn.to_high);
}
