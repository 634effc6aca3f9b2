// CUDA Tile C++, where `ct` is cuda::tiles: each block takes ROWS whole rows, COLS columns at a time.
#include <tilegym/tile/tile.h>
using namespace tile;

FILL_IN
template <int ROWS, int COLS> TILE_FN void OP_NAME_BACKEND_NAME(View in, View out) {
    auto rows = bid() * ROWS + ct::iota<ct::tile<Index, ct::shape<ROWS, 1>>>();
    auto first_cols = ct::iota<ct::tile<Index, ct::shape<1, COLS>>>();
    auto total = ct::full<ct::tile<float, ct::shape<ROWS, 1>>>(1.0f);
    for (Index start = 0; start < in.cols; start += COLS) {
        auto cols = start + first_cols;
        auto inside = (rows < in.rows) & (cols < in.cols);
        auto from = in.data + (rows * in.row_stride + cols * in.col_stride);
        auto x = ct::element_cast<float>(
            ct::load_masked(from, inside, ct::zeros<ct::tile_load_t<decltype(from)>>()));
        total = total + ct::sum<1>(ct::abs(x));
    }
    for (Index start = 0; start < in.cols; start += COLS) {
        auto cols = start + first_cols;
        auto inside = (rows < in.rows) & (cols < in.cols);
        auto from = in.data + (rows * in.row_stride + cols * in.col_stride);
        auto to = out.data + (rows * out.row_stride + cols * out.col_stride);
        auto y = ct::element_cast<float>(ct::load_masked(from, inside)) / total;
        ct::store_masked(to, ct::element_cast<typename decltype(out)::Element>(y), inside);
    }
}
