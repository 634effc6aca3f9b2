// normal_cdf for the GPU targets. The host has a routine of its own, which makes one pass over the tile.
#pragma once

namespace tile {

// CUDA Tile C++ has no erf. A tail is the bell curve times a polynomial in t, fitted for relative error, so
// that small tails keep their digits too.
template <class X> TILE_FN X normal_cdf(const X &x) {
    X t = 1.0f / (1.0f + 0.345f * abs(x));
    X high = -0.0127265416f + t * (0.240357444f + t * (-0.194547355f + t * 0.0452502556f));
    X series = t * (0.137911126f + t * (0.133168548f + t * (0.150586456f + t * high)));
    X tail = series * exp2(x * x * -0.721347520f); // exp(-x * x / 2)
    return select(x < 0.0f, tail, 1.0f - tail);
}

} // namespace tile
