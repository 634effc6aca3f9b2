// What the kernels of fmha_backward leave for each other. See tgi_backward_notes.
#pragma once
#include "attention/fmha/steps_tile.h"

namespace attention {

constexpr float LOG2_E = 1.44269504f;

// Whether an lse is too coarse to give the weights.
TILE_FN auto is_coarse(const auto &lse, float limit) { return (abs(lse) >= limit) & (abs(lse) < inf); }

// The first kernel's notes, from this block's rows of lse.
template <int ROWS> TILE_FN void start_notes(const auto &lse, auto tops, auto logs, auto trouble) {
    store(tops, bid(), 0, or_zero(lse));
    store(logs, bid(), 0, zeros<ROWS, 1>());
    if (bid() == 0 && bid(1) == 0)
        store(trouble, 0, 0, zeros<1, 1>());
}

// lse in base 2, for kernels that subtract nothing else. NaN leaves a query to repair_tile.cc.
TILE_FN auto exponents_of(const auto &lse, float limit) {
    return select(is_coarse(lse, limit), nan_value, lse * LOG2_E);
}

// Calls for repair_tile.cc if a part of dq or dk is not finite. Whatever spoils dv spoils dk too.
// Blocks may write at the same time, but all write the same.
template <int ROWS> TILE_FN void note_trouble(auto trouble, const auto &gradients) {
    scatter(trouble, select(is_not_finite(gradients), Index(0), Index(-1)), Index(0), full<ROWS, 1>(1.0f));
}

} // namespace attention
