// Plain CUDA C++: each thread makes one element of c.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int THREADS> TILE_FN void old_matmul_plain(View a, View b, View c) {
    Index position = bid() * THREADS + threadIdx.x;
    Index row = position / c.cols, col = position % c.cols;
    if (row >= c.rows)
        return;
    float sum = 0.0f;
    for (Index k = 0; k < a.cols; ++k)
        sum += widen(*a.at(row, k)) * widen(*b.at(k, col));
    narrow_into(c.at(row, col), 0.5f * sum);
}
