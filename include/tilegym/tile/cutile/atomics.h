// Updates of a view that blocks may make at the same time.
#pragma once

#include <tilegym/tile/cutile/memory.h>

namespace tile {
namespace detail {

enum class Update { add, max, min };

template <Update HOW> TILE_FN void update_masked(auto pointers, auto values, auto mask) {
    constexpr auto ORDER = ct::memory_order::relaxed;
    constexpr auto SCOPE = ct::thread_scope::device;
    if constexpr (HOW == Update::add)
        ct::atomic_add_masked<ORDER, SCOPE>(pointers, values, mask);
    else if constexpr (HOW == Update::max)
        ct::atomic_max_masked<ORDER, SCOPE>(pointers, values, mask);
    else
        ct::atomic_min_masked<ORDER, SCOPE>(pointers, values, mask);
}

template <Update HOW, class V, class I, class J, class X> TILE_FN void update(V view, I i, J j, X tile) {
    using T = typename V::Element;
    constexpr bool HAS_ADD = sizeof(T) >= 4 || same<T, f16> || (same<T, bf16> && __CUDA_ARCH__ >= 900);
    if constexpr (!AnyTile<I, J>) {
        update<HOW>(view, tile_rows<Shape<X>::ROWS>(i), tile_cols<Shape<X>::COLS>(j), tile);
    } else if constexpr (HOW == Update::add ? !HAS_ADD : sizeof(T) < 4) {
        static_assert(sizeof(X) == 0, TILE_LACKS
                      "atomics on types narrower than 32 bits, but for add on f16, and on bf16 from sm_90");
    } else if constexpr (V::present) {
        auto rows = i + full<Shape<X>::ROWS, Shape<X>::COLS>(Index(0));
        auto pointers = addresses(view, rows, j);
        auto values = ct::broadcast<ct::tile_shape_t<decltype(pointers)>>(narrow<V>(tile));
        auto mask = inside(view, rows, j);
        if constexpr (HOW == Update::add || !same<T, f32>) {
            update_masked<HOW>(pointers, values, mask);
        } else { // Positive floats lie in the order of their bits as ints, and negative ones against it.
            constexpr Update OPPOSITE = HOW == Update::max ? Update::min : Update::max;
            auto bits = bitcast<int>(values);
            mask = mask & (values == values);
            update_masked<HOW>(bitcast<int *>(pointers), bits, mask & (bits >= 0));
            update_masked<OPPOSITE>(bitcast<unsigned *>(pointers), bitcast<unsigned>(bits),
                                    mask & (bits < 0));
        }
    }
}

} // namespace detail

template <class... X> TILE_FN void atomic_add(X... x) { detail::update<detail::Update::add>(x...); }
template <class... X> TILE_FN void atomic_max(X... x) { detail::update<detail::Update::max>(x...); }
template <class... X> TILE_FN void atomic_min(X... x) { detail::update<detail::Update::min>(x...); }

} // namespace tile
