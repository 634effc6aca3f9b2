// What matmul's activation gets, in a call with alpha or c0.
#pragma once
#include <tilegym/tile/multiply.h>

namespace weighted {
using namespace tile;

TILE_FN auto combined(auto sums, auto at, auto scale_a, auto scale_b, auto bias, auto c0, float alpha,
                      float beta) {
    if (scale_a)
        sums = sums * load_column(scale_a, at);
    if (scale_b)
        sums = sums * load_row(scale_b, at);
    sums = sums * alpha;
    if (bias)
        sums = sums + load_row(bias, at);
    if (c0)
        sums = sums + load(c0, at) * beta;
    return sums;
}

} // namespace weighted
