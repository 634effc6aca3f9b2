// How blocks divide a view among themselves. Written in the language, so it serves every implementation.
#pragma once

namespace tile {

// How many tiles of this size cover an extent.
template <int SIZE> TILE_FN Index tiles(Index extent) { return (extent + (SIZE - 1)) / SIZE; }

// A tile's position, counted in tiles.
struct Place {
    Index row, col;
};

// The same within a slice, as picked() wants it.
struct Pick {
    Index slice, row, col;
};

// This block's tile, in row-major order. A grid has under 2^31 blocks, so 32-bit division is enough.
template <int ROWS, int COLS, class V> TILE_FN Place place(V view) {
    auto block = unsigned(bid()), across = unsigned(tiles<COLS>(view.cols));
    return {block / across, block % across};
}

// The n-th tile of a product. Tiles that run together fill a band of BAND tile rows column by column, so that
// they share both operands in the L2.
template <int ROWS, int COLS, int BAND = (1024 + ROWS - 1) / ROWS, class V>
TILE_FN Place place_in_bands(V view, Index n) {
    auto down = unsigned(tiles<ROWS>(view.rows)), across = unsigned(tiles<COLS>(view.cols));
    unsigned top = unsigned(n) / across / BAND * BAND, within = unsigned(n) - top * across;
    unsigned height = down - top < BAND ? down - top : BAND;
    return {top + within % height, within / height};
}
template <int ROWS, int COLS, class V> TILE_FN Place place_in_bands(V view) {
    return place_in_bands<ROWS, COLS>(view, bid());
}

// The position of each row, or column, of a tile in its view.
template <int ROWS> TILE_FN auto row_indices(Index tile_row) { return iota_rows<ROWS>() + tile_row * ROWS; }
template <int COLS> TILE_FN auto col_indices(Index tile_col) { return iota_cols<COLS>() + tile_col * COLS; }

// Which columns of a tile lie within the view, for a reduction that no padding leaves alone.
template <int COLS, class V> TILE_FN auto cols_within(V view, Index tile_col) {
    Index left = view.cols - tile_col * COLS;
    return cast<int>(iota_cols<COLS>()) < int(left < COLS ? left : COLS);
}

// The tile that begins at column `first` of tile row i. Columns from `end` on are padding.
template <int ROWS, int COLS, class V, class T>
TILE_FN auto load_span(V view, Index i, Index first, Index end, T padding) {
#ifdef TILE_TARGET_CUDA
    Matrix<typename V::Element, V::ORDER, false, 0, V::PRESENT> span = {
        view.at(0, first), view.rows, scalar::min(end, view.cols) - first, view.row_stride, view.col_stride};
    return load<ROWS, COLS>(span, i, 0, padding);
#else
    auto cols = iota_cols<COLS>() + first;
    return gather(view, row_indices<ROWS>(i), select(cols < end, cols, Index(-1)), padding);
#endif
}

// Columns 0 and 1 change places, as do 2 and 3, and so on.
template <class X> TILE_FN X swap_neighbours(const X &tile) {
    static_assert(Shape<X>::COLS % 2 == 0, "swap_neighbours needs an even number of columns");
    return detail::partners<1>(tile);
}

// Says that tile (i, j) will soon be loaded. It changes no result, and the tile may lie past the view's edge.
template <int ROWS, int COLS, class V>
TILE_FN void prefetch([[maybe_unused]] const V &view, [[maybe_unused]] Index i, [[maybe_unused]] Index j) {
#if defined(TILE_TARGET_CUDA) && !defined(TILE_PORTABLE)
    if constexpr (V::ALIGNED && V::ORDER == Order::rows)
        inner::prefetch<inner::Cache::l2, ROWS, COLS>(view, i, j);
#endif
}

// The same view, for a load or store of elements that this launch will not touch again. The caches then give
// them up first.
template <class V> TILE_FN auto last_use(const V &view) {
#if defined(TILE_TARGET_CUDA) && !defined(TILE_PORTABLE)
    return LastUse<V>{view};
#else
    return view;
#endif
}

template <int ROWS, int COLS, class V> struct Sweep {
    V view;
    float padding;
    Index row, tiles;
    Tile<float, ROWS, COLS> held;

    TILE_FN Tile<float, ROWS, COLS> at(Index col) const {
        return rows_fit<COLS>(view) ? held : load<ROWS, COLS>(view, row, col, padding);
    }
};

// A tile's rows, for kernels that pass over them more than once: at(0) to at(tiles - 1). Rows that fit one
// tile are read once and held; longer ones are read again in each pass.
template <int ROWS, int COLS, class V>
TILE_FN Sweep<ROWS, COLS, V> sweep_at(V view, Index tile_row, float padding = 0.0f) {
    bool fit = rows_fit<COLS>(view);
    auto held = fit ? load<ROWS, COLS>(view, tile_row, 0, padding) : zeros<ROWS, COLS>();
    return {view, padding, tile_row, fit ? 1 : tiles<COLS>(view.cols), held};
}
template <int ROWS, int COLS, class V> TILE_FN Sweep<ROWS, COLS, V> sweep(V view, float padding = 0.0f) {
#if defined(TILE_TARGET_CUDA) && TILE_HOPPER
    // A block that holds rows reads nothing while it reduces them, so it asks for those of a later block.
    if constexpr (V::ALIGNED && V::ORDER == Order::rows) {
        Index later = bid() + tiles<ROWS * COLS * sizeof(typename V::Element)>(2 << 20);
        if (rows_fit<COLS>(view) && later * ROWS < view.rows)
            inner::prefetch<inner::Cache::l2, ROWS, COLS>(view, later, 0);
    }
#endif
    return sweep_at<ROWS, COLS>(view, bid(), padding);
}

} // namespace tile
