// The other patches that multiply() hands over on Hopper.
#pragma once
#include <tilegym/tile/loops/patch.h>

namespace tile {
namespace inner {

// Its tile is COLS x ROWS: the product is computed as its own transpose.
template <int ROWS, int COLS> struct TurnedPatch { Index top, j; };

// What was loaded before it was wanted, and from where. The compiler can tell whether a view is that one.
template <class Values, bool HAS_ROOM> struct Kept {
    template <class V>
    static constexpr bool SUITS = HAS_ROOM &&V::PRESENT &&same<Wide<typename V::Element>, float>;
    Values values = {};
    int number = -1;
    const void *data = nullptr;
    Index rows = 0, cols = 0;

    template <class V> TILE_FN bool is_from(const V &view) const {
        return number == V::NUMBER && data == view.data && rows == view.rows && cols == view.cols;
    }
    // Only the first is kept.
    template <class V> TILE_FN bool keep(const V &view, auto load_values) {
        if constexpr (SUITS<V>) {
            if (number < 0) {
                *this = {load_values(view), V::NUMBER, view.data, view.rows, view.cols};
                return true;
            }
        }
        return false;
    }
};

// A row in an eighth of the registers: a lane holds each 32nd value, and trades for those that it needs.
template <int COLS> struct ThinRow {
    float values[(COLS + 31) / 32];

    static TILE_FN ThinRow of(const auto &view, Index j) {
        ThinRow row;
        TILE_UNROLL for (int first = 0; first < COLS; first += 32) {
            Index col = j * COLS + first + lane();
            row.values[first / 32] = contains(view, 0, col) ? widen(*view.at(0, col)) : 0;
        }
        return row;
    }
    template <int WIDTH> TILE_FN Tile<float, 1, WIDTH> columns(int n) const {
        Tile<float, 1, WIDTH> part;
        for_held<1, WIDTH>([&](int, int c) {
            int col = n * WIDTH + col_step(c);
            part.held[0][c] = __shfl_sync(ALL_LANES, values[col / 32], col % 32 + first_col<WIDTH>());
        });
        return part;
    }
};

// Only what is then used takes registers.
template <int ROWS, int COLS, int REGISTERS> struct LoadedAhead {
    Kept<Tile<float, 1, COLS>, COLS / 4 <= REGISTERS> row;
    Kept<ThinRow<COLS>, TILE_FINISHES_LATE> thin_row;
    Kept<Tile<float, ROWS, 1>, (REGISTERS > 0)> column;
};

// Stands for a tile that is still being multiplied. Its loads give zeros, and start the real ones: into
// `ahead` if there is room, and else into the cache.
template <int ROWS, int COLS, class Ahead> struct EarlyPatch {
    Index i, j;
    Ahead &ahead;
};
// The n-th part of that tile, once it is summed.
template <int ROWS, int COLS, class Ahead> struct LatePatch : Patch<ROWS, COLS> {
    const Ahead &ahead;
    int n;
};

// The transpose of the rows from `top` on.
template <class V> TILE_FN auto swapped(const V &view, Index top = 0) {
    constexpr Order ORDER = V::ORDER == Order::rows   ? Order::cols
                            : V::ORDER == Order::cols ? Order::rows
                                                      : Order::any;
    return Matrix<typename V::Element, ORDER, V::ALIGNED, 0, V::PRESENT>{
        view.at(top, 0), view.cols,       top < view.rows ? view.rows - top : 0,
        view.col_stride, view.row_stride, view.data};
}

template <int ROWS, int COLS, class V>
TILE_FN auto load_later(const V &view, Index i, Index j, bool is_wanted = true) {
    prefetch<Cache::l1, ROWS, COLS>(view, i, j, is_wanted);
    return full<1, 1>(Wide<typename V::Element>(0));
}

} // namespace inner

template <int ROWS, int COLS> TILE_FN auto load(auto view, inner::TurnedPatch<ROWS, COLS> at) {
    return load<COLS, ROWS>(inner::swapped(view, at.top), at.j, 0);
}
template <int ROWS, int COLS> TILE_FN auto load_row(auto view, inner::TurnedPatch<ROWS, COLS> at) {
    return load<COLS, 1>(inner::swapped(view), at.j, 0);
}
template <int ROWS, int COLS> TILE_FN auto load_column(auto view, inner::TurnedPatch<ROWS, COLS> at) {
    return load<1, ROWS>(inner::swapped(view, at.top), 0, 0);
}
template <int ROWS, int COLS> TILE_FN auto row_indices(inner::TurnedPatch<ROWS, COLS> at) {
    return iota_cols<ROWS>() + at.top;
}
template <int ROWS, int COLS> TILE_FN auto col_indices(inner::TurnedPatch<ROWS, COLS> at) {
    return row_indices<COLS>(at.j);
}
template <int ROWS, int COLS> TILE_FN auto distances(inner::TurnedPatch<ROWS, COLS> at) {
    return -distances(Patch<COLS, ROWS>{at.j * COLS - at.top, 0});
}

template <int ROWS, int COLS, class A> TILE_FN auto load(auto view, inner::EarlyPatch<ROWS, COLS, A> at) {
    return inner::load_later<ROWS, COLS>(view, at.i, at.j);
}
template <int ROWS, int COLS, class A> TILE_FN auto load_row(auto view, inner::EarlyPatch<ROWS, COLS, A> at) {
    bool is_kept = at.ahead.row.keep(view, [&](auto same) { return load<1, COLS>(same, 0, at.j); });
    is_kept |= at.ahead.thin_row.keep(view, [&](auto same) { return inner::ThinRow<COLS>::of(same, at.j); });
    return inner::load_later<1, COLS>(view, 0, at.j, !is_kept);
}
template <int ROWS, int COLS, class A>
TILE_FN auto load_column(auto view, inner::EarlyPatch<ROWS, COLS, A> at) {
    bool is_kept = at.ahead.column.keep(view, [&](auto same) { return load<ROWS, 1>(same, at.i, 0); });
    return inner::load_later<ROWS, 1>(view, at.i, 0, !is_kept);
}
template <int ROWS, int COLS, class A> TILE_FN auto row_indices(inner::EarlyPatch<ROWS, COLS, A> at) {
    return full<1, 1>(at.i * ROWS);
}
template <int ROWS, int COLS, class A> TILE_FN auto col_indices(inner::EarlyPatch<ROWS, COLS, A> at) {
    return full<1, 1>(at.j * COLS);
}
template <int ROWS, int COLS, class A> TILE_FN auto distances(inner::EarlyPatch<ROWS, COLS, A>) {
    return zeros<1, 1>();
}

template <int ROWS, int COLS, class A, class V>
TILE_FN auto load_row(V view, inner::LatePatch<ROWS, COLS, A> at) {
    if constexpr (decltype(A::row)::template SUITS<V>)
        if (at.ahead.row.is_from(view))
            return hopper::columns<COLS>(at.ahead.row.values, at.n);
    if constexpr (decltype(A::thin_row)::template SUITS<V>)
        if (at.ahead.thin_row.is_from(view))
            return at.ahead.thin_row.values.template columns<COLS>(at.n);
    return load_row(view, Patch<ROWS, COLS>(at));
}
template <int ROWS, int COLS, class A, class V>
TILE_FN auto load_column(V view, inner::LatePatch<ROWS, COLS, A> at) {
    if constexpr (decltype(A::column)::template SUITS<V>)
        if (at.ahead.column.is_from(view))
            return at.ahead.column.values;
    return load_column(view, Patch<ROWS, COLS>(at));
}

} // namespace tile
