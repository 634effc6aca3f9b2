// Elementwise arithmetic, and reductions. Most of it is CUDA Tile's own.
#pragma once

#include <tilegym/tile/cutile/types.h>

namespace tile {

using ct::abs, ct::ceil, ct::cos, ct::exp2, ct::floor, ct::isnan, ct::log, ct::log2, ct::rsqrt, ct::sin,
    ct::sqrt, ct::tanh;
using ct::fma, ct::pow;
using ct::max, ct::min; // these pass over NaN by default
using ct::mulhi, ct::select, ct::transpose;

namespace detail {

template <class T>
concept is_tile = ct::tile_like<T> && !ct::scalar<T>;

// `value`, in the element type of `other` if only that one is a tile.
template <class T, class Other> TILE_FN auto matched(T value, Other) {
    if constexpr (is_tile<Other> && !is_tile<T>)
        return ct::tile_element_t<Other>(value);
    else
        return value;
}

} // namespace detail

// CUDA Tile refuses a scalar that must narrow to the tile's element type, as in `unsigned_tile + 1`.
#define TILE_WITH_ANY_SCALAR(name)                                                                           \
    template <class A, class B>                                                                              \
    requires(detail::is_tile<A> != detail::is_tile<B> && !requires(A a, B b) { ct::name(a, b); })            \
        TILE_FN auto                                                                                         \
        name(A a, B b) {                                                                                     \
        return ct::name(detail::matched(a, b), detail::matched(b, a));                                       \
    }
TILE_WITH_ANY_SCALAR(operator+)
TILE_WITH_ANY_SCALAR(operator-)
TILE_WITH_ANY_SCALAR(operator*)
TILE_WITH_ANY_SCALAR(operator/)
TILE_WITH_ANY_SCALAR(operator%)
TILE_WITH_ANY_SCALAR(operator&)
TILE_WITH_ANY_SCALAR(operator|)
TILE_WITH_ANY_SCALAR(operator==)
TILE_WITH_ANY_SCALAR(operator!=)
TILE_WITH_ANY_SCALAR(operator<)
TILE_WITH_ANY_SCALAR(operator<=)
TILE_WITH_ANY_SCALAR(operator>)
TILE_WITH_ANY_SCALAR(operator>=)
TILE_WITH_ANY_SCALAR(operator^)
TILE_WITH_ANY_SCALAR(max)
TILE_WITH_ANY_SCALAR(min)
TILE_WITH_ANY_SCALAR(mulhi)
#undef TILE_WITH_ANY_SCALAR

// CUDA Tile's select broadcasts only the mask.
template <class Mask, class A, class B>
requires(!requires(Mask mask, A a, B b) { ct::select(mask, a, b); }) TILE_FN
    auto select(Mask mask, A a, B b) {
    auto left = detail::matched(a, b);
    auto right = detail::matched(b, a);
    using Values = ct::shape_broadcast_t<ct::tile_shape_t<decltype(left)>, ct::tile_shape_t<decltype(right)>>;
    using All = ct::shape_broadcast_t<ct::tile_shape_t<Mask>, Values>;
    return ct::select(mask, ct::broadcast<All>(left), ct::broadcast<All>(right));
}

template <class To> TILE_FN auto cast(auto tile) { return ct::element_cast<To>(tile); }
template <class To> TILE_FN auto bitcast(auto tile) { return ct::element_bitcast<To>(tile); }

// As on `cuda`. CUDA Tile's own exp takes twice the instructions, for its last bit.
template <class S> TILE_FN auto exp(ct::tile<float, S> x) { return ct::exp2(x * 1.44269504f); }

// CUDA Tile's fma takes its size from the addend.
template <class A, class B, class C>
requires(!requires(A a, B b, C c) { ct::fma(a, b, c); }) TILE_FN auto fma(A a, B b, C c) {
    return ct::fma(cast<float>(a), cast<float>(b),
                   ct::broadcast<ct::tile_shape_t<decltype(a * b + c)>>(cast<float>(c)));
}

TILE_FN auto row_sum(auto tile) { return ct::sum<1>(tile); }
TILE_FN auto row_max(auto tile) { return ct::reduce_max<1>(tile); }
TILE_FN auto row_min(auto tile) { return ct::reduce_min<1>(tile); }
TILE_FN auto col_sum(auto tile) { return ct::sum<0>(tile); }
TILE_FN auto col_max(auto tile) { return ct::reduce_max<0>(tile); }
TILE_FN auto col_min(auto tile) { return ct::reduce_min<0>(tile); }
TILE_FN bool any(auto mask) { return int(ct::reshape<ct::shape<>>(col_max(row_max(cast<int>(mask))))) != 0; }

} // namespace tile
