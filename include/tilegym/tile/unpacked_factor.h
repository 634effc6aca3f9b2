// Weights of four bits, as the left operand of mma.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile {

#if defined(TILE_TARGET_CUDA) && !defined(TILE_PORTABLE)

namespace inner {

// Made only once mma says of which type. It then takes four instructions a pair, and never passes through
// f32.
template <int WIDTH, class Pairs> struct UnpackedFactor {
    static constexpr int ROWS = Pairs::ROWS;
    static constexpr Packing KIND = PACKING<typename Pairs::Element>;
    Pairs pairs;
    int first; // column of `pairs`
    Tile<float, ROWS, 1> zero;

    template <class T> static TILE_FN unsigned multiply_add(unsigned a, unsigned b, unsigned c) {
        if constexpr (same<T, bf16>)
            asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
        else
            asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
        return a;
    }

    // An integer goes into the last places of a large float, which is this much more than its value.
    template <class T>
    static constexpr float EXCESS = KIND == Packing::e2m1
                                        ? 0
                                        : (same<T, bf16> ? 128 : 1024) + (KIND == Packing::i4 ? 8 : 0);

    // A byte's two values, plus EXCESS and `addend`, exactly. The bits of e2m1 go where the smallest floats
    // have theirs.
    template <class T> static TILE_FN unsigned widened(unsigned byte, unsigned addend) {
        constexpr bool IS_BF16 = same<T, bf16>;
        constexpr unsigned BOTH = 0x10001;
        unsigned codes = byte * 0x1001;
        if constexpr (KIND == Packing::e2m1) {
            unsigned tiny = (codes & 7 * BOTH) << (IS_BF16 ? 6 : 9) | (codes & 8 * BOTH) << 12;
            return multiply_add<T>(tiny, (IS_BF16 ? 0x7e80 : 0x7400) * BOTH, addend);
        } else {
            constexpr unsigned BASE = (IS_BF16 ? 0x4300 : 0x6400) + (KIND == Packing::i4 ? 8 : 0);
            unsigned biased; // (codes & 15) ^ BASE
            asm("lop3.b32 %0, %1, %2, %3, 0x6a;"
                : "=r"(biased)
                : "r"(codes), "n"(15 * BOTH), "r"(BASE * BOTH));
            return multiply_add<T>(biased, (IS_BF16 ? 0x3f80 : 0x3c00) * BOTH, addend);
        }
    }

    // Of each four bytes of a row, a thread's fragments hold one.
    TILE_FN unsigned own_byte(int r, int word) const {
        constexpr bool IS_NEAR = Pairs::ROW_MAJOR && (WIDTH & (WIDTH - 1)) == 0 && ROWS % MAP_ROWS == 0;
        int col = first + lane() % 4;
        return *reinterpret_cast<const unsigned char *>(
            IS_NEAR ? pairs.near(first_row<ROWS>() + row_step(r - r % 2), col, r % 2 * 8, word * 4)
                    : pairs.at(within<ROWS, 1>(first_row<ROWS>() + row_step(r)), col + word * 4));
    }

    template <class T> TILE_FN explicit operator Fragments<T, ROWS, WIDTH>() const {
        Fragments<T, ROWS, WIDTH> result;
        for_held<ROWS, 1>([&](int r, int) {
            float less = -(EXCESS<T> + zero.held[r][0]);
            unsigned addend = pack_pair<T>(less, less);
            TILE_UNROLL for (int word = 0; word < WIDTH / 8; ++word) {
                unsigned &pair = result.pair_at(r, 2 * word);
                pair = widened<T>(own_byte(r, word), addend);
                asm volatile("" : "+r"(pair)); // here, and not between asynchronous products
            }
        });
        return result;
    }
};

} // namespace inner

template <int WIDTH, class Pairs, class T, int N, bool ROW_MAJOR, int M>
TILE_FN Tile<float, M, N> mma(const inner::UnpackedFactor<WIDTH, Pairs> &a,
                              const SharedTile<T, WIDTH, N, ROW_MAJOR> &b, const Tile<float, M, N> &sum) {
    static_assert(sizeof(T) == 2, "an unpacked_factor multiplies a tile of f16 or bf16");
    return is_producer() ? sum : mma(Fragments<T, M, WIDTH>(a), b, sum);
}

#endif

// unpack_columns<WIDTH>(view, pairs, n) - zero, in a form that is only for mma. `zero` is a column of whole
// numbers from -15 to 15, so that 16 bits hold each difference exactly.
template <int WIDTH>
TILE_FN auto unpacked_factor([[maybe_unused]] auto view, auto pairs, Index n, auto zero) {
#if defined(TILE_TARGET_CUDA) && !defined(TILE_PORTABLE)
    return inner::UnpackedFactor<WIDTH, decltype(pairs)>{pairs, int(n) * (WIDTH / 2), zero};
#else
    return unpack_columns<WIDTH>(view, pairs, n) - zero;
#endif
}

} // namespace tile
