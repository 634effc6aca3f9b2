// Each block multiplies ROWS rows of the weights by TOKENS rows of x. The weights are the left factor, which
// the tensor cores take from registers, so `y` comes transposed. A part is WIDTH weights of a row, and
// `parts` of them make a group. Each part's product is exact, and is scaled afterwards.
#include <tilegym/tile/running.h>
#include <tilegym/tile/split.h>
#include <tilegym/tile/unpacked_factor.h>
using namespace tile;

template <int ROWS, int TOKENS, int K, int WIDTH>
TILE_FN void int4_matmul(View w, View x, View y, View scales, View zero_points, Const parts) {
    constexpr int GROUPS = 64; // whose scales are held at a time
    auto [i, j] = place_in_bands<ROWS, TOKENS>(y);
    Steps steps = own_steps(tiles<K>(x.cols));
    auto span = unsigned(GROUPS * WIDTH / K * parts);
    auto sum = zeros<ROWS, TOKENS>();
    for (Index first = steps.first, end = 0; first < steps.end; first = end) {
        Index chunk = unsigned(first) / span;
        end = clamp((chunk + 1) * span, first, steps.end);
        auto held_scales = hold<ROWS, GROUPS>(scales, i, chunk);
        auto held_zeros = hold<ROWS, GROUPS / 2>(zero_points, i, chunk);
        auto step = [&, w, zero_points](Index k, const auto &pairs, const auto &tokens) {
            auto group = [=](int n) {
                return int((unsigned(k) * (K / WIDTH) + n) / unsigned(int(parts)) % GROUPS);
            };
            auto start = [=](int n) {
                auto zero = zeros<ROWS, 1>();
                if (zero_points)
                    zero = unpack(zero_points, column_of(held_zeros, group(n) / 2), full<1, 1>(group(n) % 2));
                return start_mma<ROWS, TOKENS>(unpacked_factor<WIDTH>(w, pairs, n, zero),
                                               transpose(columns<WIDTH>(tokens, n)));
            };
            TILE_UNROLL for (int n = 0; n < K / WIDTH; n += 2) {
                auto even = start(n);
                if constexpr (TOKENS > 32) // there are no registers for two products
                    sum += column_of(held_scales, group(n)) * result_of(even);
                auto odd = start(n + 1);
                if constexpr (TOKENS <= 32)
                    sum += column_of(held_scales, group(n)) * result_of(even, odd);
                sum += column_of(held_scales, group(n + 1)) * result_of(odd);
            }
        };
        staged(first, end, across<ROWS, K / 2>(w, i), across<TOKENS, K>(x, j), step);
    }
    store_sum(y, i, j, sum);
}
TILE_EXPORT(int4_matmul, 64, 32, 256, 64);
