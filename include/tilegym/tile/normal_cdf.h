// normal_cdf for the GPU targets. The host has a routine of its own, which makes one pass over the tile.
#pragma once

namespace tile {

// By Abramowitz and Stegun's formula 7.1.26. CUDA Tile C++ has no erf.
template <class X> TILE_FN X normal_cdf(const X &x) {
    X t = 1.0f / (1.0f + 0.23164189f * abs(x));
    X series = t * (0.127414796f +
                    t * (-0.142248368f + t * (0.710706871f + t * (-0.726576014f + t * 0.530702715f))));
    X tail = series * exp2(x * x * -0.721347520f); // exp(-x * x / 2)
    return select(x < 0.0f, tail, 1.0f - tail);
}

} // namespace tile
