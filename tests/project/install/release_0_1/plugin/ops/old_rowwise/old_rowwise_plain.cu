// Plain CUDA C++: each block is one warp, and takes one row.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int WARP> TILE_FN void old_rowwise_plain(View in, View out) {
    Index row = bid();
    float sum = 0.0f;
    for (Index col = threadIdx.x; col < in.cols; col += WARP)
        sum += fabsf(widen(*in.at(row, col)));
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    for (Index col = threadIdx.x; col < in.cols; col += WARP)
        narrow_into(out.at(row, col), widen(*in.at(row, col)) / (1.0f + sum));
}
