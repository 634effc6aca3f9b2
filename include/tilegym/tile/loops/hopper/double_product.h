// A product of f32 operands on the tensor cores for doubles, which outrun the threads' own multiply-adds on
// an H100. Each term is exact, and the sum is rounded to f32 once.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile::inner {

template <int M, int N> class DoubleSum {
    static constexpr int STEP = 16;
    using Result = Tile<float, M, N>;
    double held[Result::HELD_ROWS][Result::HELD_COLS] = {};

    static TILE_FN void mma_16x8(double *upper, double *lower, const double (&a_upper)[4],
                                 const double (&a_lower)[4], const double (&b)[4]) {
        asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
            "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
            : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
            : "d"(a_upper[0]), "d"(a_lower[0]), "d"(a_upper[1]), "d"(a_lower[1]), "d"(a_upper[2]),
              "d"(a_lower[2]), "d"(a_upper[3]), "d"(a_lower[3]), "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
    }

    // The four threads of a row may share a step's terms in any way, if it is the same for both factors.
    // Each takes four neighbours, which one load gives.
    static TILE_FN void read(double (&to)[4], const auto &tile, int row, int down, int k) {
        Packet<float, 4> four = four_of<1>(tile, row, down, k + lane() % 4 * 4);
        TILE_UNROLL for (int n = 0; n < 4; ++n) to[n] = four.element[n];
    }

  public:
    template <class A, class B> TILE_FN void add_product(const A &a, const B &b) {
        static_assert(M % MAP_ROWS == 0 && N % 8 == 0 && B::ROWS % STEP == 0);
        if (is_producer())
            return;
        TILE_UNROLL for (int k = 0; k < B::ROWS; k += STEP) {
            double left[Result::HELD_ROWS][4], right[4];
            for_held<M, 1>([&](int r, int) { read(left[r], a, first_row<M>(), row_step(r), k); });
            for_held<1, N, 2>([&](int, int c) {
                read(right, b.transposed(), lane() / 4, col_step(c), k);
                TILE_UNROLL for (int r = 0; r < Result::HELD_ROWS; r += 2)
                    mma_16x8(&held[r][c], &held[r + 1][c], left[r], left[r + 1], right);
            });
        }
    }

    TILE_FN Result rounded() const {
        Result sum;
        for_held<M, N>([&](int r, int c) { sum.held[r][c] = float(held[r][c]); });
        return sum;
    }
};

} // namespace tile::inner
