// Views, and how tiles move in and out of them.
//
// These go through tiles of pointers, with a mask. A partition view is undefined for strides that are zero or
// negative and for tiles wholly past the edge, all of which the language allows. Told that a view is aligned,
// the compiler still makes 16-byte accesses of them.
#pragma once

#include <tilegym/tile/cutile/arithmetic.h>

namespace tile {

enum class Order { any, rows, cols };

namespace detail {

// A view's leading axes, outermost first.
template <int RANK> struct Leading {
    Index extent, stride;
    Leading<RANK - 1> inner;

    template <class... Rest>
    TILE_FN Leading(Index extent, Index stride, Rest... rest)
        : extent(extent), stride(stride), inner(rest...) {}

    // Takes these axes' digits off the slice's number, the innermost first. There are under 2^31 slices.
    TILE_FN Index peel(unsigned &slice) const {
        Index offset = inner.peel(slice) + Index(slice % unsigned(extent)) * stride;
        slice /= unsigned(extent);
        return offset;
    }
    // The outermost digit needs no division.
    TILE_FN Index offset(unsigned slice) const {
        Index within = inner.peel(slice);
        return within + Index(slice) * stride;
    }
};
template <> struct Leading<0> {
    TILE_FN Index peel(unsigned &) const { return 0; }
    TILE_FN Index offset(unsigned) const { return 0; }
};

} // namespace detail

template <class T, Order ORDER, bool ALIGNED, int RANK, bool PRESENT = true> struct Matrix {
    using Format = T;
    using Element = Stored<T>;
    using Value = Either<same<T, i32> || same<T, i64> || same<T, b8>, Index, float>;
    static constexpr Order order = ORDER;
    static constexpr bool aligned = ALIGNED, present = PRESENT, partitioned = false;
    static constexpr int run = ALIGNED ? 16 / sizeof(T) : 1; // elements in one access

    Element *origin, *data; // of slice 0, and of this one
    Index rows, cols, row_stride, col_stride;
    detail::Leading<RANK> leading;

    TILE_FN constexpr explicit operator bool() const { return PRESENT; }
};

namespace detail {

// Tells the compiler what the view's type promises. Each access says it again, since the compiler forgets it
// of a view that a lambda captures.
template <class V> TILE_FN V assumed(V view) {
    if constexpr (V::aligned)
        view.data = ct::assume_aligned<16>(view.data);
    if constexpr (V::order == Order::rows) {
        view.cols = ct::assume_divisible<V::run>(view.cols);
        view.row_stride = ct::assume_divisible<V::run>(view.row_stride);
        view.col_stride = 1;
    } else if constexpr (V::order == Order::cols) {
        view.rows = ct::assume_divisible<V::run>(view.rows);
        view.col_stride = ct::assume_divisible<V::run>(view.col_stride);
        view.row_stride = 1;
    }
    return view;
}

} // namespace detail

template <class V> TILE_FN V slice(V view, Index number) {
    view.data = view.origin + view.leading.offset(unsigned(number));
    return detail::assumed(view);
}

template <class V> TILE_FN auto row_range(V view, Index first, Index count) {
    auto *data = view.data + first * view.row_stride;
    if constexpr (V::order == Order::cols) { // the range cuts the columns, which are then aligned no more
        return Matrix<typename V::Format, V::order, false, 0, V::present>{
            data, data, count, view.cols, 1, view.col_stride, {}};
    } else {
        view.data = data;
        view.rows = count;
        return view;
    }
}

template <class T, Order ORDER, bool ALIGNED, class... Axes>
TILE_FN auto make_view(Stored<T> *data, Index rows, Index cols, Index row_stride, Index col_stride,
                       Axes... axes) {
    // The stride along an extent of 1 may be anything, so it gets a value that keeps the promise.
    if constexpr (ALIGNED) {
        row_stride = rows > 1 ? row_stride : cols;
        col_stride = cols > 1 ? col_stride : rows;
    }
    Matrix<T, ORDER, ALIGNED, sizeof...(Axes) / 2> view{
        data, data, rows, cols, row_stride, col_stride, {Index(axes)...}};
    return slice(view, bid(1));
}

template <class T> TILE_FN Matrix<T, Order::rows, false, 0, false> absent_view() {
    return {nullptr, nullptr, 0, 0, 0, 1, {}};
}

template <int COLS, class V> TILE_FN constexpr bool rows_fit(V) {
    return TILE_ROWS_FIT && COLS >= TILE_ROWS_FIT;
}

namespace detail {

// Where these positions lie, and which of them are inside the view.
template <class V, class Rows, class Cols> TILE_FN auto addresses(V view, Rows rows, Cols cols) {
    view = assumed(view);
    return view.data + (rows * view.row_stride + cols * view.col_stride);
}
template <class V, class Rows, class Cols> TILE_FN auto inside(V view, Rows rows, Cols cols) {
    view = assumed(view);
    return ((rows >= 0) & (rows < view.rows)) & ((cols >= 0) & (cols < view.cols));
}

template <int ROWS> TILE_FN auto tile_rows(Index i) { return iota_rows<ROWS>() + i * ROWS; }
template <int COLS> TILE_FN auto tile_cols(Index j) { return iota_cols<COLS>() + j * COLS; }

// In the view's own element type, with zeros outside it.
template <class V, class Rows, class Cols> TILE_FN auto read(V view, Rows rows, Cols cols) {
    auto pointers = addresses(view, rows, cols);
    return ct::load_masked(pointers, inside(view, rows, cols),
                           ct::zeros<ct::tile_load_t<decltype(pointers)>>());
}

// CUDA Tile's conversion rounds to nearest even, and saturates. What is not finite is given its code here:
// 0x7f is a NaN of both types.
template <class T, class Values> TILE_FN auto round_to_fp8(Values values, int infinity_code) {
    auto sign = (ct::element_bitcast<int>(values) >> 24) & 0x80;
    auto beyond = cast<b8>(select(abs(values) == inf, sign | infinity_code, sign | 0x7f));
    return ct::element_bitcast<T>(
        select(abs(values) < inf, ct::element_bitcast<b8>(cast<T>(values)), beyond));
}

// e8m0's code is an f32's exponent, except that the least is a subnormal and the greatest is NaN.
template <class V, class Elements> TILE_FN auto widen(Elements elements) {
    if constexpr (same<typename V::Format, e8m0>) {
        auto code = cast<int>(elements);
        return bitcast<float>(code << 23 | cast<int>((code == 0) | (code == 0xff)) << 22);
    } else {
        return cast<typename V::Value>(elements);
    }
}
template <class Values> TILE_FN auto round_to_e8m0(Values values) {
    auto code = (min(bitcast<int>(values), 0x7f000000) + 0x400000) >> 23;
    return cast<b8>(select(isnan(values), 0xff, select(bitcast<int>(values) < 0x600000, 0, code)));
}

// To the 256 integers from `least` on. The sum rounds, and its last bits are the result.
template <class T, class Values> TILE_FN auto round_to_byte(Values values, float least) {
    auto within = min(max(select(isnan(values), 0.0f, values), least), least + 255);
    return cast<T>(bitcast<int>(within + 0x1.8p23f));
}

template <class V, class Values> TILE_FN auto narrow(Values values) {
    if constexpr (same<typename V::Format, b8>)
        return cast<b8>(values != 0);
    else if constexpr (same<typename V::Format, e8m0>)
        return round_to_e8m0(cast<float>(values));
    else if constexpr (same<typename V::Element, i8> || same<typename V::Element, b8>)
        return round_to_byte<typename V::Element>(cast<float>(values),
                                                  same<typename V::Format, i8> ? -128 : 0);
    else if constexpr (ct::same_as<typename V::Element, e4m3>)
        return round_to_fp8<e4m3>(cast<float>(values), 0x7f); // NaN, for want of an infinity
    else if constexpr (ct::same_as<typename V::Element, e5m2>)
        return round_to_fp8<e5m2>(cast<float>(values), 0x7c);
    else
        return cast<typename V::Element>(values);
}

} // namespace detail

template <class V, class Rows, class Cols>
TILE_FN auto gather(V view, Rows rows, Cols cols, typename V::Value padding = 0) {
    // The padding goes in after the widening: fp8 has no -inf.
    auto values = detail::widen<V>(detail::read(view, rows, cols));
    return padding == 0 && !same<typename V::Format, e8m0>
               ? values
               : select(detail::inside(view, rows, cols), values, padding);
}

template <class V, class Rows, class Cols, class T>
TILE_FN void scatter(V view, Rows rows, Cols cols, T tile) {
    auto pointers = detail::addresses(view, rows, cols);
    auto values = ct::broadcast<ct::tile_shape_t<decltype(pointers)>>(detail::narrow<V>(tile));
    if constexpr (V::present)
        ct::store_masked(pointers, values, detail::inside(view, rows, cols));
}

template <int ROWS, int COLS, class V>
TILE_FN auto load(V view, Index i, Index j, typename V::Value padding = 0) {
    return gather(view, detail::tile_rows<ROWS>(i), detail::tile_cols<COLS>(j), padding);
}

template <class V, class T, size_t ROWS, size_t COLS>
TILE_FN void store(V view, Index i, Index j, ct::tile<T, ct::shape<ROWS, COLS>> tile) {
    scatter(view, detail::tile_rows<ROWS>(i), detail::tile_cols<COLS>(j), tile);
}

template <class V> TILE_FN typename V::Value element(V view, Index row, Index col) {
    return detail::widen<V>(ct::load(view.data + (row * view.row_stride + col * view.col_stride)));
}

template <class V, class T> TILE_FN T round_to(V, T tile) {
    return cast<float>(detail::widen<V>(detail::narrow<V>(tile)));
}

} // namespace tile
