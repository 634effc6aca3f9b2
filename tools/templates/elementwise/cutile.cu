// CUDA Tile C++, where `ct` is cuda::tiles: each block takes one tile, through a tile of pointers and a mask.
#include <tilegym/tile/tile.h>
using namespace tile;

FILL_IN
template <int ROWS, int COLS> TILE_FN void OP_NAME_BACKEND_NAME(View in, View out) {
    auto [i, j] = place<ROWS, COLS>(out);
    auto rows = i * ROWS + ct::iota<ct::tile<Index, ct::shape<ROWS, 1>>>();
    auto cols = j * COLS + ct::iota<ct::tile<Index, ct::shape<1, COLS>>>();
    auto inside = (rows < out.rows) & (cols < out.cols);
    auto from = in.data + (rows * in.row_stride + cols * in.col_stride);
    auto to = out.data + (rows * out.row_stride + cols * out.col_stride);

    auto x = ct::element_cast<float>(ct::load_masked(from, inside));
    auto y = x / (1.0f + ct::abs(x));
    ct::store_masked(to, ct::element_cast<typename decltype(out)::Element>(y), inside);
}
