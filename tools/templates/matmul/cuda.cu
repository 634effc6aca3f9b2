// Plain CUDA C++: each thread makes one element of c.
#include <tilegym/tile/tile.h>
using namespace tile;

FILL_IN
template <int THREADS> TILE_FN void OP_NAME_BACKEND_NAME(View a, View b, View c) {
    Index position = bid() * THREADS + threadIdx.x;
    Index row = position / c.cols, col = position % c.cols;
    if (row >= c.rows)
        return;
    auto *a_row = a.data + row * a.row_stride;
    auto *b_col = b.data + col * b.col_stride;
    float sum = 0.0f;
    for (Index k = 0; k < a.cols; ++k)
        sum += float(a_row[k * a.col_stride]) * float(b_col[k * b.row_stride]);
    c.data[row * c.row_stride + col * c.col_stride] = 0.5f * sum;
}
