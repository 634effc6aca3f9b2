#include <tilegym/tile/tile.h>
using namespace tile;

// Each block takes ROWS whole rows of y, and makes one row of `for_bias`. The columns of dsums past y's are
// zeros.
template <int ROWS, int COLS>
TILE_FN void hyper_slopes(View y, View grad, View bias, View rms, View dsums, View factor, View for_bias,
                          Index streams, float per_col, float pre_scale, float post_scale, float mix_scale) {
    constexpr float SATURATED = 1e-30f; // u cannot be found from a gate with less slope, nor does it matter
    Index i = bid();
    auto size = load<ROWS, 1>(rms, i, 0, 1.0f);
    auto total = zeros<ROWS, 1>();
    for (Index j = 0; j < tiles<COLS>(dsums.cols); ++j) {
        auto is_pre = col_indices<COLS>(j) < streams, is_gate = col_indices<COLS>(j) < 2 * streams;
        auto value = load<ROWS, COLS>(y, i, j);
        auto chance = select(is_pre, value, value * 0.5f);
        auto slope = select(is_gate, value * (1.0f - chance), 1.0f);
        auto du = load<ROWS, COLS>(grad, i, j) * slope;
        auto u = select(is_gate, log(chance) - log1p(-chance), value);
        total += row_sum(select(slope < SATURATED, 0.0f, du * (u - load<1, COLS>(bias, 0, j))));
        auto scale = select(is_pre, pre_scale, select(is_gate, post_scale, full<1, COLS>(mix_scale)));
        store(dsums, i, j, select(cols_within<COLS>(y, j), du * scale / size, 0.0f));
        store(for_bias, i, j, col_sum(du));
    }
    store(factor, i, 0, -total * per_col / size / size);
}
TILE_EXPORT(hyper_slopes, 32, 32);

// Block (j, p) goes down the j-th N columns of part p of x's rows. It makes dx there, and that part's term of
// dweight. A row of dsums or of the weight fits a tile.
template <int M, int N, int WIDTH>
TILE_FN void hyper_spread(View x, View dsums, View weight, View factor, View dx, View parts,
                          Index part_steps) {
    Index j = bid(), first = bid(1) * part_steps, last = first + part_steps;
    auto own = hold<N, WIDTH>(weight, j, 0);
    auto sum = zeros<N, WIDTH>();
    staged(first, last < tiles<M>(x.rows) ? last : tiles<M>(x.rows), down<M, N>(x, j),
           down<M, WIDTH>(dsums, 0),
           [&, factor, dx, parts](Index i, const auto &x_tile, const auto &dsums_tile) {
               auto each = load<M, 1>(factor, i, 0);
               if (parts)
                   sum = mma(transpose(x_tile), dsums_tile, sum);
               if (dx)
                   store(dx, i, j, mma(dsums_tile, transpose(own), values_of(x_tile) * each));
           });
    if (parts)
        store(parts, j, 0, sum);
}
TILE_EXPORT(hyper_spread, 32, 128, 32);
