// Plain CUDA C++: each thread takes one element.
#include <tilegym/tile/tile.h>
using namespace tile;

FILL_IN
template <int THREADS> TILE_FN void OP_NAME_BACKEND_NAME(View in, View out) {
    Index position = bid() * THREADS + threadIdx.x;
    Index row = position / out.cols, col = position % out.cols;
    if (row >= out.rows)
        return;
    float x = widen(*in.at(row, col));
    narrow_into(out.at(row, col), x / (1.0f + fabsf(x)));
}
