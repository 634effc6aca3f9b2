// Views of global memory. The entry point makes them; their types carry what the plan knew.
#pragma once
#include <tilegym/tile/cuda/grid.h>

namespace tile {

// What is contiguous: nothing, each row, or each column.
enum class Order { any, rows, cols };

// ALIGNED: the address, the contiguous extent and every other stride are multiples of 16 bytes.
template <class T, Order ORDER_, bool ALIGNED_, int AXES_, bool PRESENT_ = true> struct Matrix {
    using Element = T;
    static constexpr Order ORDER = ORDER_;
    static constexpr bool ALIGNED = ALIGNED_, PRESENT = PRESENT_, MAPPED = false, RANGED = false,
                          IN_RUNS = false;
    static constexpr int AXES = AXES_;

    T *data;
    Index rows, cols, row_stride, col_stride;
    T *origin; // slice 0
    struct {
        Index extent, stride;
    } axis[AXES + 1];
    unsigned position[AXES + 1]; // of this slice, along each leading axis

    TILE_FN constexpr explicit operator bool() const { return PRESENT; }
    TILE_FN T *at(Index row, Index col) const { return data + row * row_stride + col * col_stride; }
};

template <class V>
concept AnyView = requires {
    V::ORDER;
};

template <AnyView V> TILE_FN V slice(V view, Index index) {
    auto rest = unsigned(index);
    view.data = view.origin;
    TILE_UNROLL for (int a = V::AXES - 1; a >= 0; --a) {
        view.position[a] = a == 0 ? rest : rest % unsigned(view.axis[a].extent);
        rest /= unsigned(view.axis[a].extent);
        view.data += view.position[a] * view.axis[a].stride;
    }
    return view;
}

template <class T, Order ORDER, bool ALIGNED, class... Axes>
TILE_FN auto make_view(T *data, Index rows, Index cols, Index row_stride, Index col_stride, Axes... axes) {
    Matrix<T, ORDER, ALIGNED, sizeof...(Axes) / 2> view = {
        data, rows,     cols, ORDER == Order::cols ? 1 : row_stride, ORDER == Order::rows ? 1 : col_stride,
        data, {axes...}};
    return slice(view, bid(1));
}

// A view of rows that is not ALIGNED to 16 bytes, but is so to a thread's RUN of elements.
template <class V> struct InRuns : V { static constexpr bool IN_RUNS = true; };
template <class V> TILE_FN InRuns<V> in_runs(V view) { return {view}; }

// See last_use().
template <class V> struct LastUse : V { static constexpr bool LAST_USE = true; };

template <class T> TILE_FN Matrix<T, Order::rows, true, 0, false> absent_view() { return {}; }

// How much of a tile that begins at `start` lies within an extent.
TILE_FN int tile_extent(Index extent, Index start, int size) {
    return start < 0 || start >= extent ? 0 : extent - start < size ? int(extent - start) : size;
}

// The driver's CUtensorMap.
struct alignas(128) TensorMap {
    unsigned char opaque[128];
};

// A view that Hopper's copy engine can address. One copy moves BOX lines of 128 bytes, where a line is part
// of a row or of a column, whichever is contiguous. If the plan names no tile, BOX is 0 and box() tells.
template <class V, int BOX_> struct Mapped : V {
    static constexpr bool MAPPED = true;
    static constexpr int BOX = BOX_;
    const TensorMap *map;
};

template <int BOX, class V> TILE_FN Mapped<V, BOX> with_map(V view, const TensorMap &map) {
    return {view, &map};
}

// With a second map, whose copies move only the lines that are left after the last whole box.
template <class V> struct Ragged : V { const TensorMap *edge_map; };

template <int BOX, class V>
TILE_FN Ragged<Mapped<V, BOX>> with_map(V view, const TensorMap &map, const TensorMap &edge_map) {
    return {{view, &map}, &edge_map};
}

// A view whose rows are pixels, and whose map walks a convolution's windows. Only load_pixels() can use that.
template <class V> struct InWindows : V { static constexpr bool IN_WINDOWS = true, MAPPED = false; };
template <class V> TILE_FN InWindows<V> in_windows(V view) { return {view}; }

// Some rows of a view. The copy engine sees the whole view, so it must be told where they begin, and it does
// not stop where they end.
template <class V> struct Ranged : V {
    static constexpr bool RANGED = true;
    static constexpr bool ALIGNED = V::ALIGNED && V::ORDER == Order::rows; // else the range cuts its lines
    static constexpr bool MAPPED = V::MAPPED && V::ORDER == Order::rows;
    int top, whole_rows;

    TILE_FN bool is_cut() const { return top + int(this->rows) < whole_rows; }
};

template <class V> TILE_FN int top_row(const V &view) {
    if constexpr (V::RANGED)
        return view.top;
    else
        return 0;
}

template <AnyView V> TILE_FN auto row_range(V view, Index first, Index count) {
    auto whole_rows = int(view.rows);
    if constexpr (V::MAPPED) // its rows fit an int, which takes half the registers
        first = int(first), count = int(count);
    view.data += first * view.row_stride;
    view.rows = count;
    if constexpr (V::RANGED) {
        view.top += int(first);
        return view;
    } else {
        return Ranged<V>{view, int(first), whole_rows};
    }
}

// The same elements, as a view that only threads read and write.
template <AnyView V> TILE_FN auto unmapped(const V &view) {
    return Matrix<typename V::Element, V::ORDER, V::ALIGNED, 0, V::PRESENT>{
        view.data, view.rows, view.cols, view.row_stride, view.col_stride, view.data};
}

template <int COLS, class V> TILE_FN constexpr bool rows_fit(const V &) {
    return TILE_ROWS_FIT && COLS >= TILE_ROWS_FIT;
}

} // namespace tile
