// Each block multiplies ROWS rows of the weights by TOKENS rows of x, WIDTH columns at a time. The weights
// are the left factor, which the tensor cores take from registers, so `y` comes transposed. A group is
// `units` times `unit` weights. Scales go onto the weights, or, if that is less work, onto their products.
#include <tilegym/tile/running.h>
#include <tilegym/tile/split.h>
#include <tilegym/tile/unpacked_factor.h>
using namespace tile;

template <int ROWS, int TOKENS, int K, int WIDTH>
TILE_FN void int4_matmul(View w, View x, View y, View scales, View zero_points, View row_scales, Const unit,
                         Const units, Const is_interleaved, Const scales_weights) {
    constexpr int GROUPS = 64; // whose scales are held at a time
    auto [i, j] = place_in_bands<ROWS, TOKENS>(y);
    Steps steps = own_steps(tiles<K>(x.cols));
    auto span = unsigned(Index(GROUPS * unit) * units / K);
    auto sum = zeros<ROWS, TOKENS>();
    for (Index first = steps.first, end = 0; first < steps.end; first = end) {
        Index chunk = unsigned(first) / span;
        end = clamp((chunk + 1) * span, first, steps.end);
        auto held_scales = hold<ROWS, GROUPS>(scales, i, chunk);
        auto held_zeros = hold<ROWS, GROUPS / 2>(zero_points, i, chunk);
        auto step = [&, w, zero_points](Index k, const auto &pairs, const auto &tokens) {
            auto group = [=](int col) { return (unsigned(k) * (K / unit) + col / unit) / units % GROUPS; };
            auto scale = [=](int col) { return column_of(held_scales, group(col)); };
            auto zero = [=](int col) {
                return zero_points ? unpack_column(zero_points, held_zeros, group(col)) : zeros<ROWS, 1>();
            };
            auto start = [=](int n) {
                return start_mma<ROWS, TOKENS>(
                    unpacked_factor<WIDTH>(w, pairs, n, zero(n * WIDTH), is_interleaved),
                    transpose(columns<WIDTH>(tokens, n)));
            };
            TILE_UNROLL for (int n = 0; scales_weights && n < K / WIDTH; ++n) {
                sum = mma(scaled_factor<WIDTH>(w, pairs, n, zero, scale, is_interleaved),
                          transpose(columns<WIDTH>(tokens, n)), sum);
            }
            TILE_UNROLL for (int n = 0; !scales_weights && n < K / WIDTH; n += 2) {
                auto even = start(n), odd = start(n + 1);
                sum += scale(n * WIDTH) * result_of(even, odd);
                sum += scale((n + 1) * WIDTH) * result_of(odd);
            }
        };
        staged(first, end, across<ROWS, K / 2>(w, i), across<TOKENS, K>(x, j), step);
    }
    store_sum(y, i, j, row_scales ? sum * load<ROWS, 1>(row_scales, i, 0) : sum);
}
TILE_EXPORT(int4_matmul, 64, 32, 256, 64);
