// What the attention ops' attributes mean in a kernel.
#pragma once
#include <tilegym/tile/attention.h>

namespace attention {
using namespace tile;

enum Causality { NOT_CAUSAL, BOTTOM_RIGHT, TOP_LEFT };
enum Capping { UNCAPPED, EXACTLY, ROUGHLY };

TILE_FN Index key_count(const auto &kv_lens, Index batch, Index capacity) {
    return kv_lens ? clamp(element(kv_lens, 0, batch), 0, capacity) : capacity;
}

// With queries for rows, and keys for columns.
TILE_FN Band band_of(Index queries, Index keys, Index causality, Index window) {
    Index to = causality == NOT_CAUSAL ? keys : causality == TOP_LEFT ? 1 : keys - queries + 1;
    return {window > 0 ? to - window : -queries, to, keys};
}

TILE_FN auto squashed(const auto &x, int capping) { return capping == ROUGHLY ? rough_tanh(x) : tanh(x); }

} // namespace attention
