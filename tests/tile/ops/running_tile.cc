// start_mma of each kind of left operand: staged, computed and of 4 bits.
#include <tilegym/tile/running.h>
#include <tilegym/tile/split.h>
#include <tilegym/tile/unpacked_factor.h>
using namespace tile;

template <int M, int N, int K>
TILE_FN void tile_running(View a, View x, View w, View zero_points, View y, Index column) {
    auto [i, j] = place<M, N>(y);
    auto zero = load<M, 1>(zero_points, i, 0);
    auto sum = zeros<M, N>();
    Steps steps = own_steps(tiles<K>(a.cols));
    staged(steps.first, steps.end, across<M, K>(a, i), across<N, K>(x, j), across<M, K / 2>(w, i),
           [&, w, column](Index, const auto &a_tile, const auto &x_tile, const auto &pairs) {
               sum =
                   mma(unpacked_factor<K / 2>(w, pairs, 0, zero), transpose(columns<K / 2>(x_tile, 0)), sum);
               auto first = start_mma(a_tile, transpose(x_tile), sum);
               auto second = start_mma<M, N>(values_of(columns<K / 2>(a_tile, 0)),
                                             transpose(columns<K / 2>(x_tile, 0)));
               auto third = start_mma<M, N>(unpacked_factor<K / 2>(w, pairs, 1, zero),
                                            transpose(columns<K / 2>(x_tile, 1)));
               sum = result_of(first, second, third);
               sum += column_of(a_tile, column) * result_of(second, third);
               sum += result_of(third);
           });
    store_sum(y, i, j, sum);
}
TILE_EXPORT(tile_running, 64, 16, 256);
