// Each block multiplies ROWS rows of the weights by TOKENS rows of x. The weights are the left factor, which the
// tensor cores take from registers, so `y` comes transposed. A group is `parts` times WIDTH weights.
#include <tilegym/tile/unpacked_factor.h>
#include <tilegym/tile/split.h>
using namespace tile;

template <int ROWS, int TOKENS, int K, int WIDTH>
TILE_FN void int4_matmul(View w, View x, View y, View scales, View zero_points, Const parts) {
    Place at = place_in_bands<ROWS, TOKENS>(y);
    Index i = at.row;
    Steps steps = own_steps(tiles<K>(x.cols));
    auto sum = zeros<ROWS, TOKENS>();
    staged(steps.first, steps.end, across<ROWS, K / 2>(w, i), across<TOKENS, K>(x, at.col),
           [&, w, scales, zero_points](Index k, const auto &pairs, const auto &tokens) {
               TILE_UNROLL for (int part = 0; part < K / WIDTH; ++part) {
                   Index group = unsigned(k * (K / WIDTH) + part) / unsigned(int(parts));
                   auto zero = zeros<ROWS, 1>();
                   if (zero_points)
                       zero = unpack(zero_points, load<ROWS, 1>(zero_points, i, group / 2), full<1, 1>(int(group % 2)));
                   auto scale = load<ROWS, 1>(scales, i, group);
                   sum += scale * mma(unpacked_factor<WIDTH>(w, pairs, part, zero), transpose(columns<WIDTH>(tokens, part)), zeros<ROWS, TOKENS>());
               }
           });
    store_sum(y, i, at.col, sum);
}
TILE_EXPORT(int4_matmul, 64, 32, 256, 64);
