// The staged loop and mma. The compiler builds the pipeline: by cp.async from tiles of pointers, or by TMA
// from a partition view.
#pragma once

#include <tilegym/tile/cutile/memory.h>

namespace tile {

// The entry point marks an aligned view that TMA can address, with positive 32-bit extents and strides. This
// is a matter of type because a loop for each case, chosen at run time, would take twice the shared memory.
template <class V> struct Partitioned : V { static constexpr bool partitioned = true; };
template <class V> TILE_FN Partitioned<V> with_partitions(V view) { return {view}; }

// A tile in its view's own element type.
template <class T, int ROWS, int COLS> struct Staged { Tile<T, ROWS, COLS> native; };

template <class T, int ROWS, int COLS> TILE_FN Staged<T, COLS, ROWS> transpose(Staged<T, ROWS, COLS> tile) {
    return {ct::transpose(tile.native)};
}

template <int WIDTH, class T, int ROWS, int COLS>
TILE_FN Staged<T, ROWS, WIDTH> columns(Staged<T, ROWS, COLS> tile, Index j) {
    return {ct::extract(tile.native, ct::shape<ROWS, WIDTH>{}, 0, int(j))};
}

namespace detail {

// As a store rounds. A staged tile of b8 holds u8.
template <class T> TILE_FN auto narrow_to(auto tile) {
    return narrow<Matrix<Either<same<T, b8>, u8, T>, Order::any, false, 0>>(tile);
}

// With 64-bit extents the compiler would not use TMA.
template <int DIVISOR = 1> TILE_FN int as_int(Index count) {
    return ct::assume_divisible<DIVISOR>(ct::assume_bounded_below<0>(int(count)));
}

template <class V> TILE_FN auto layout(V view) {
    constexpr size_t ANY = ct::dynamic_extent;
    using Extents = ct::extents<int, ANY, ANY>;
    if constexpr (V::order == Order::rows)
        return ct::layout_strided_mapping{Extents{as_int(view.rows), as_int<V::run>(view.cols)},
                                          ct::extents<int, ANY, 1>{as_int<V::run>(view.row_stride)}};
    else
        return ct::layout_strided_mapping{Extents{as_int<V::run>(view.rows), as_int(view.cols)},
                                          ct::extents<int, 1, ANY>{as_int<V::run>(view.col_stride)}};
}

template <class V, int ROWS, int COLS, bool ACROSS> struct Stream {
    V view;
    Index fixed; // the tile row of a stream across, or the tile column of one down

    TILE_FN Staged<typename V::Element, ROWS, COLS> at(Index k) const {
        static_assert(!same<typename V::Format, e8m0>, TILE_LACKS "staged tiles of e8m0");
        Index i = ACROSS ? fixed : k, j = ACROSS ? k : fixed;
        if constexpr (V::partitioned) {
            ct::partition_view tiles{ct::tensor_span{assumed(view).data, layout(view)},
                                     ct::shape<ROWS, COLS>{}};
            return {tiles.load_masked(int(i), int(j))};
        } else {
            return {read(view, tile_rows<ROWS>(i), tile_cols<COLS>(j))};
        }
    }
};

template <class V, int ROWS, int COLS, class Pick> struct PickedStream {
    V view;
    Pick pick;

    TILE_FN Staged<typename V::Element, ROWS, COLS> at(Index k) const {
        auto [n, i, j] = pick(k);
        return Stream<V, ROWS, COLS, true>{slice(view, n), i}.at(j);
    }
};

template <class V, int ROWS, int COLS, class RowsAt, class TileAt> struct GatheredStream {
    V view;
    RowsAt rows_at;
    TileAt tile_at;

    TILE_FN Staged<typename V::Element, ROWS, COLS> at(Index k) const {
        return {read(view, cast<Index>(rows_at(k)), tile_cols<COLS>(tile_at(k)))};
    }
};

} // namespace detail

template <int ROWS, int COLS, class V, class RowsAt, class TileAt>
TILE_FN auto gathered(V view, RowsAt rows_at, TileAt tile_at) {
    return detail::GatheredStream<V, ROWS, COLS, RowsAt, TileAt>{view, rows_at, tile_at};
}
template <int ROWS, int COLS, class V, class Pick> TILE_FN auto picked(V view, Pick pick) {
    return detail::PickedStream<V, ROWS, COLS, Pick>{view, pick};
}
template <int ROWS, int COLS, class V> TILE_FN auto across(V view, Index i) {
    return detail::Stream<V, ROWS, COLS, true>{view, i};
}
template <int ROWS, int COLS, class V> TILE_FN auto down(V view, Index j) {
    return detail::Stream<V, ROWS, COLS, false>{view, j};
}

// A bare tile, since the compiler would keep a Staged in memory once a lambda captures it.
template <int ROWS, int COLS, class V, class... Earlier>
TILE_FN auto hold(V view, Index i, Index j, Earlier...) {
    return across<ROWS, COLS>(view, i).at(j).native;
}

template <class T, int ROWS, int COLS> TILE_FN auto values_of(Staged<T, ROWS, COLS> tile) {
    return cast<Either<ct::integral<T> && (sizeof(T) > 1), Index, float>>(tile.native);
}
template <class T, size_t ROWS, size_t COLS> TILE_FN auto values_of(ct::tile<T, ct::shape<ROWS, COLS>> held) {
    return values_of(Staged<T, int(ROWS), int(COLS)>{held});
}
template <int WIDTH, class T, size_t ROWS, size_t COLS>
TILE_FN auto columns(ct::tile<T, ct::shape<ROWS, COLS>> held, Index j) {
    return columns<WIDTH>(Staged<T, int(ROWS), int(COLS)>{held}, j);
}
TILE_FN auto column_of(auto staged, Index col) { return values_of(columns<1>(staged, col)); }

template <class Site, class V, size_t ROWS, size_t COLS>
TILE_FN Staged<typename V::Element, int(ROWS), int(COLS)>
staged_at(V, ct::tile<float, ct::shape<ROWS, COLS>> tile) {
    return {detail::narrow<V>(tile)};
}

TILE_FN void run_staged(Index first, Index last, auto body, auto... streams) {
    for (Index k : ct::irange(first, last))
        body(k, streams.at(k)...);
}

template <class A, class B, int M, int N, int K, class Sum>
TILE_FN Sum mma(Staged<A, M, K> a, Staged<B, K, N> b, Sum sum) {
    if constexpr (same<ElementOf<Sum>, int>)
        return ct::mma(a.native, b.native, sum);
    else if constexpr (sizeof(A) + sizeof(B) == 3) // either 16-bit type holds all of an 8-bit one
        return ct::mma(cast<Either<sizeof(A) == 2, A, B>>(a.native),
                       cast<Either<sizeof(A) == 2, A, B>>(b.native), sum);
    else if constexpr (sizeof(A) == 1 && sizeof(B) == 1)
        // f16 holds all of fp8. Hopper's fp8 tensor cores sum in fewer bits than f32, and sm_80 has none.
        return ct::mma(cast<f16>(a.native), cast<f16>(b.native), sum);
    else if constexpr (ct::same_as<A, B>)
        return ct::mma(a.native, b.native, sum);
    else
        return ct::mma(cast<float>(a.native), cast<float>(b.native), sum);
}

template <class A, class B, size_t M, int N, int K, class Sum>
TILE_FN Sum mma(ct::tile<A, ct::shape<M, size_t(K)>> a, Staged<B, K, N> b, Sum sum) {
    if constexpr (same<A, float>)
        return mma(Staged<B, int(M), K>{detail::narrow_to<B>(a)}, b, sum);
    else // a held tile
        return mma(Staged<A, int(M), K>{a}, b, sum);
}

template <class A, class B, int M, int K, size_t N, class Sum>
TILE_FN Sum mma(Staged<A, M, K> a, ct::tile<B, ct::shape<size_t(K), N>> b, Sum sum) {
    if constexpr (same<B, float>)
        return mma(a, Staged<A, K, int(N)>{detail::narrow_to<A>(b)}, sum);
    else // a held tile
        return mma(a, Staged<B, K, int(N)>{b}, sum);
}

// For a held tile times a computed one. The compiler's own mma takes the case of f32.
template <class A, size_t M, size_t K, size_t N, class Sum>
requires(!same<A, float>) TILE_FN Sum
    mma(ct::tile<A, ct::shape<M, K>> a, ct::tile<float, ct::shape<K, N>> b, Sum sum) {
    return mma(Staged<A, int(M), int(K)>{a}, b, sum);
}

} // namespace tile
