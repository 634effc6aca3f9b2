// What a hopper product does to its sums, in the three phases that the pipeline places apart.
#pragma once
#include "products/matmul/epilogue_tile.h"
#include <tilegym/hopper/hopper.h>

namespace products {
using namespace tile;
using namespace tile::hopper;

using Absent = decltype(absent_view<float>());

// By default, nothing.
template <int FUNCTION = TGI_IDENTITY, bool TURNED = false, class Rows = Absent, class Cols = Absent,
          class Bias = Absent>
struct Epilogue {
    static constexpr bool IS_SLOW = FUNCTION != TGI_IDENTITY && FUNCTION != TGI_RELU;
    Rows row_scale;
    Cols col_scale;
    Bias bias;

    // Gives adjust(sums, part), which scales the part-th columns of tile (i, j) and adds their bias. A load
    // would take longer than all that, so a lone bias is fetched now if it fits the SPARE registers.
    template <int N, int SPARE> TILE_FN auto prepare(Index i, Index j) const {
        constexpr int BIAS_REGISTERS = N / 16 * sizeof(typename Bias::Element);
        if constexpr (Bias::PRESENT && !Rows::PRESENT && !Cols::PRESENT && !TURNED &&
                      BIAS_REGISTERS <= SPARE) {
            return [row = load<1, N>(bias, 0, j)]<int M, int WIDTH>(const Tile<float, M, WIDTH> &sums,
                                                                    int part) {
                return sums + columns<WIDTH>(row, part);
            };
        } else {
            return [this, i, j]<int M, int WIDTH>(const Tile<float, M, WIDTH> &sums, int part) {
                return finish<M, WIDTH>(sums, i, j * (N / WIDTH) + part, row_scale, col_scale, bias,
                                        TGI_IDENTITY, TURNED);
            };
        }
    }

    template <class X> static TILE_FN X activate(const X &x) { return activation::activate(FUNCTION, x); }
};

} // namespace products
