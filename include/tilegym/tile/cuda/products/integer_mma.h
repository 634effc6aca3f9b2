// mma() of 8-bit integers into ints. A fragment holds the same bytes as one of 16-bit floats of half the
// depth.
#pragma once
#include <tilegym/tile/cuda/products/mma.h>

namespace tile {

// As load_fragment, for 32 columns: a register has four neighbours along K.
template <class S>
TILE_FN void load_byte_fragment(unsigned (&registers)[4], const S &tile, int row, int k,
                                bool is_half = false) {
    if constexpr (S::ROW_MAJOR) {
        load_fragment(registers, SharedTile<f16, S::ROWS, S::COLS / 2, true>{tile.base}, row, k / 2, is_half);
    } else {
        TILE_UNROLL for (int n = 0; n < 4; ++n) {
            int r = row + lane() / 4 + n % 2 * (is_half ? 0 : 8), first = k + lane() % 4 * 4 + n / 2 * 16;
            registers[n] = 0;
            TILE_UNROLL for (int step = 0; step < 4; ++step) {
                registers[n] |= unsigned(tile.at(r, first + step)->bits) << 8 * step;
            }
        }
    }
}

template <class A, class B>
TILE_FN void integer_mma_16x8(int *upper, int *lower, const unsigned (&a)[4], unsigned b0, unsigned b1) {
#define TILE_MMA(types)                                                                                      \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." types ".s32 "                                               \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                    \
        : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])                                     \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
    if constexpr (same<A, i8> && same<B, i8>)
        TILE_MMA("s8.s8");
    else if constexpr (same<A, i8>)
        TILE_MMA("s8.u8");
    else if constexpr (same<B, i8>)
        TILE_MMA("u8.s8");
    else
        TILE_MMA("u8.u8");
#undef TILE_MMA
}

template <int M, int N, class A, class B>
TILE_FN void multiply_integers_by_warps(Tile<int, M, N> &sum, const A &a, const B &b) {
    constexpr int STRIPS = inner::STRIPS<M>;
#pragma unroll(A::ROW_MAJOR && !B::ROW_MAJOR ? B::ROWS : 1)
    for (int k = 0; k < B::ROWS; k += 32) {
        unsigned left[STRIPS][4];
        TILE_UNROLL for (int strip = 0; strip < STRIPS; ++strip)
            load_byte_fragment(left[strip], a, inner::within<M, 16>((strip * WARPS + warp()) * 16), k);
        TILE_UNROLL for (int col = 0; col < N; col += 16) {
            unsigned right[4];
            load_byte_fragment(right, b.transposed(), col, k, col + 8 == N);
            TILE_UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
                TILE_UNROLL for (int half = 0; half < (col + 8 == N ? 1 : 2); ++half) {
                    int c = col / 4 + 2 * half;
                    integer_mma_16x8<typename A::Element, typename B::Element>(
                        &sum.held[2 * strip][c], &sum.held[2 * strip + 1][c], left[strip], right[half],
                        right[half + 2]);
                }
            }
        }
    }
}

template <class A, class B, int M, int N, int K, bool A_ROW_MAJOR, bool B_ROW_MAJOR>
TILE_FN Tile<int, M, N> mma(const SharedTile<A, M, K, A_ROW_MAJOR> &a,
                            const SharedTile<B, K, N, B_ROW_MAJOR> &b, Tile<int, M, N> sum) {
    static_assert(is_int8<A> && is_int8<B>, "an mma into ints takes staged tiles of i8 or u8");
    static_assert(M % 16 == 0 && N % 8 == 0 && K % 32 == 0,
                  "an mma into ints needs M a multiple of 16, N of 8, and K of 32");
    if (is_producer())
        return sum;
#if TILE_HOPPER
    if constexpr (A_ROW_MAJOR && !B_ROW_MAJOR && fits_groups<M, N>) {
        hopper::start_product(sum, a, b);
        hopper::await_products<0>(sum);
        return sum;
    } else
#endif
    {
#ifdef TILE_PORTABLE // it has only the product of f16, which is exact while a sum is below 2^24
        static_assert(K <= 256, "in the portable mode, an mma into ints takes at most 256 steps along K");
        return sum + cast<int>(mma(a, b, zeros<M, N>()));
#else
        multiply_integers_by_warps(sum, a, b);
        return sum;
#endif
    }
}

} // namespace tile
