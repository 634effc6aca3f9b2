// Weights of four bits, as the left operand of mma.
#pragma once
#include <tilegym/tile/tile.h>

#if defined(TILE_TARGET_CUDA) && !defined(TILE_PORTABLE)
#define TILE_UNPACKS_TO_16_BITS 1
#include <tilegym/tile/cuda/products/unpacking.h>
#endif

namespace tile {

// Column `col` of the values in a staged tile of the view's pairs.
TILE_FN auto unpack_column(auto view, auto pairs, Index col) {
#ifdef TILE_UNPACKS_TO_16_BITS
    return detail::decode(detail::packing_of(view), inner::column_codes(pairs, int(col)));
#else
    return unpack(view, column_of(pairs, col / 2), full<1, 1>(int(col % 2)));
#endif
}

// unpack_columns<WIDTH>(view, pairs, n, is_interleaved) - zero, in a form that is only for mma. `zero` is a
// column of whole numbers from -15 to 15, so that 16 bits hold each difference exactly.
template <int WIDTH>
TILE_FN auto unpacked_factor([[maybe_unused]] auto view, auto pairs, Index n, auto zero,
                             bool is_interleaved = false) {
#ifdef TILE_UNPACKS_TO_16_BITS
    inner::UnpackedFactor<WIDTH, decltype(pairs), false> factor{pairs, int(n) * (WIDTH / 2), is_interleaved};
    TILE_UNROLL for (auto &each : factor.zeros) each = zero;
    return factor;
#else
    return unpack_columns<WIDTH>(view, pairs, n, is_interleaved) - zero;
#endif
}

// The same times a scale, which mma's 16-bit type must hold exactly. Each 16 of the WIDTH columns have their
// own: zero_at(col) and scale_at(col) get the first of them, as a column of all the staged values.
template <int WIDTH>
TILE_FN auto scaled_factor([[maybe_unused]] auto view, auto pairs, Index n, auto zero_at, auto scale_at,
                           bool is_interleaved = false) {
#ifdef TILE_UNPACKS_TO_16_BITS
    inner::UnpackedFactor<WIDTH, decltype(pairs), true> factor{pairs, int(n) * (WIDTH / 2), is_interleaved};
    TILE_UNROLL for (int col = 0; col < WIDTH; col += 16) {
        factor.zeros[col / 16] = zero_at(int(n) * WIDTH + col);
        factor.scales[col / 16] = scale_at(int(n) * WIDTH + col);
    }
    return factor;
#else
    auto values = unpack_columns<WIDTH>(view, pairs, n, is_interleaved);
    TILE_UNROLL for (int col = 0; col < WIDTH; col += 16) {
        auto is_its = iota_cols<WIDTH>() / 16 == col / 16;
        values =
            select(is_its, (values - zero_at(int(n) * WIDTH + col)) * scale_at(int(n) * WIDTH + col), values);
    }
    return values;
#endif
}

} // namespace tile
