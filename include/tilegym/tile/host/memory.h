// Views, and the ways to read and write them.
#pragma once

#include <tilegym/tile/host/arithmetic.h>

namespace tile {
namespace host {

// T is what a load gives. The type in memory is a run-time value.
template <class T> struct ViewOf : tg_host_view {
    using Element = T;
    explicit operator bool() const { return present; }
};

// What a store to a view of T takes: the tile itself if it holds T already.
template <class T, class X> TILE_FN decltype(auto) converted(const X &tile) {
    if constexpr (AnyTile<X> && !same<T, ElementOf<X>>)
        return cast<T>(tile);
    else
        return as_tile<T>(tile);
}

template <class X> TILE_FN tg_host_tile *layout_of(const X &tile) { return &tile.layout; }

template <class T, class I, class J, class X>
void update(tg_host_fold how, const ViewOf<T> &view, const I &i, const J &j, const X &tile) {
    if constexpr (AnyTile<I, J>) {
        constexpr int ROWS = largest(Shape<I>::ROWS, Shape<J>::ROWS, Shape<X>::ROWS);
        constexpr int COLS = largest(Shape<I>::COLS, Shape<J>::COLS, Shape<X>::COLS);
        tg_host_update_at(block, how, &view, layout_of(converted<Index>(i)), layout_of(converted<Index>(j)),
                          layout_of(broadcast<ROWS, COLS>(converted<T>(tile))));
    } else {
        static_assert(AnyTile<X>,
                      "an atomic by position takes a tile: use full<1, 1>(value) for one element");
        tg_host_update(block, how, &view, i, j, layout_of(converted<T>(tile)));
    }
}

} // namespace host

using View = host::ViewOf<float>;
using IndexView = host::ViewOf<Index>;

template <int COLS> TILE_FN bool rows_fit(const tg_host_view &view) { return view.cols <= COLS; }

template <class V> TILE_FN V slice(V view, Index index) {
    tg_host_slice(&view, index);
    return view;
}

template <class V> TILE_FN V row_range(V view, Index first, Index count) {
    tg_host_row_range(host::block, &view, first, count);
    return view;
}

template <class T> TILE_FN T element(const host::ViewOf<T> &view, Index row, Index col) {
    T value;
    tg_host_element(host::block, &view, row, col, &value);
    return value;
}

template <int ROWS, int COLS, class V>
auto load(const V &view, Index i, Index j, typename V::Element padding = 0) {
    Tile<typename V::Element, ROWS, COLS> out;
    tg_host_load(host::block, &view, i, j, &padding, &out.layout);
    return out;
}

template <class T, class X> void store(const host::ViewOf<T> &view, Index i, Index j, const X &tile) {
    tg_host_store(host::block, &view, i, j, host::layout_of(host::converted<T>(tile)));
}

template <class V, class Rows, class Cols>
auto gather(const V &view, const Rows &rows, const Cols &cols, typename V::Element padding = 0) {
    using Extents = Shape<decltype(host::converted<Index>(rows) + cast<Index>(cols))>;
    Tile<typename V::Element, Extents::ROWS, Extents::COLS> out;
    tg_host_gather(host::block, &view, host::layout_of(host::converted<Index>(rows)),
                   host::layout_of(host::converted<Index>(cols)), &padding, &out.layout);
    return out;
}

template <class T, class Rows, class Cols, class X>
void scatter(const host::ViewOf<T> &view, const Rows &rows, const Cols &cols, const X &tile) {
    using Extents = Shape<decltype(host::converted<Index>(rows) + cast<Index>(cols) + cast<Index>(tile))>;
    const auto &values = host::converted<T>(tile);
    if constexpr (Shape<X>::COLS < Extents::COLS)
        scatter(view, rows, cols, host::broadcast<Shape<X>::ROWS, Extents::COLS>(values));
    else
        tg_host_scatter(host::block, &view, host::layout_of(host::converted<Index>(rows)),
                        host::layout_of(host::converted<Index>(cols)), &values.layout);
}

template <class... X> TILE_FN void atomic_add(const X &...x) { host::update(TG_HOST_SUM, x...); }
template <class... X> TILE_FN void atomic_max(const X &...x) { host::update(TG_HOST_MAX, x...); }
template <class... X> TILE_FN void atomic_min(const X &...x) { host::update(TG_HOST_MIN, x...); }

template <int ROWS, int COLS>
Tile<float, ROWS, COLS> round_to(const View &view, const Tile<float, ROWS, COLS> &tile) {
    Tile<float, ROWS, COLS> out;
    tg_host_round_to(host::block, view.dtype, &tile.layout, &out.layout);
    return out;
}

} // namespace tile
