// Products that run while the kernel goes on, where the tensor cores can work so.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {

#if defined(TILE_TARGET_CUDA)

template <int M, int N, bool IS_UNDER_WAY_> struct Running {
    static constexpr bool IS_UNDER_WAY = IS_UNDER_WAY_;
    Tile<float, M, N> sum;
};

namespace inner {

template <class A> constexpr bool is_staged = requires(A a) { a.base; };

template <class A, class B, int M, int N> TILE_FN constexpr bool can_run_on() {
    if constexpr (!TILE_HOPPER || Shape<B>::IS_TILE)
        return false;
    else
        return fits_groups<M, N> && !goes_by_warps<A, N> && sizeof(typename B::Element) == 2 &&
               B::ROWS % 16 == 0 && same<typename Either<is_staged<A>, A, B>::Element, typename B::Element>;
}

template <class A, class B, int M, int N>
TILE_FN auto start(const A &a, const B &b, const Tile<float, M, N> &sum, bool adds) {
    Running<M, N, can_run_on<A, B, M, N>()> product{sum};
    if constexpr (!product.IS_UNDER_WAY) {
        product.sum = mma(a, b, sum);
#if TILE_HOPPER
    } else if constexpr (!is_staged<A>) {
        if (!is_producer())
            hopper::start_product(product.sum, Fragments<typename B::Element, M, B::ROWS>(a), b, adds);
    } else if (!is_producer()) {
        hopper::start_product(product.sum, a, b, adds);
#endif
    }
    return product;
}

} // namespace inner

template <int M, int N, bool IS_UNDER_WAY, class... Later>
TILE_FN Tile<float, M, N> result_of(Running<M, N, IS_UNDER_WAY> &product, const Later &...) {
#if TILE_HOPPER
    if (IS_UNDER_WAY && !is_producer())
        hopper::await_products<(0 + ... + int(Later::IS_UNDER_WAY))>(product.sum);
#endif
    return product.sum;
}

#elif defined(TILE_TARGET_CUTILE)

namespace inner {
TILE_FN auto start(auto a, auto b, auto sum, bool) { return mma(a, b, sum); }
} // namespace inner
TILE_FN auto result_of(auto product, auto...) { return product; }

#else

// The host has the sum at once, and checks that a GPU would have waited for it.
template <int M, int N> struct Running {
    Tile<float, M, N> sum;
    Index number;
    bool is_awaited = false;

    ~Running() { assert_that(is_awaited, "each start_mma needs a result_of, while its operands last"); }
};

namespace inner {

inline thread_local Index products_started;
template <int M, int N>
Running<M, N> start(const auto &a, const auto &b, const Tile<float, M, N> &sum, bool) {
    return {mma(a, b, sum), ++products_started};
}

} // namespace inner

template <int M, int N> Tile<float, M, N> result_of(Running<M, N> &product, const auto &...later) {
    Index before = 0;
    const Index numbers[] = {product.number, later.number...};
    for (Index number : numbers) {
        assert_that(number > before, "result_of names products in the order in which they were started");
        before = number;
    }
    product.is_awaited = true;
    return product.sum;
}

#endif

// Starts mma(a, b, sum), or an M x N product with nothing to add it to. result_of(product, later...) waits
// for it. The later products that it names may go on running.
TILE_FN auto start_mma(const auto &a, const auto &b, const auto &sum) {
    return inner::start(a, b, sum, true);
}
template <int M, int N> TILE_FN auto start_mma(const auto &a, const auto &b) {
    return inner::start(a, b, zeros<M, N>(), false);
}

} // namespace tile
