// CUDA Tile C++, where `ct` is cuda::tiles: each block makes one M x N tile of c, in steps of K.
#include <tilegym/tile/tile.h>
using namespace tile;

// The elements at these positions, with zeros past the view's edge.
template <class V, class Rows, class Cols> TILE_FN auto padded(V view, Rows rows, Cols cols) {
    auto from = view.data + (rows * view.row_stride + cols * view.col_stride);
    auto inside = (rows < view.rows) & (cols < view.cols);
    return ct::load_masked(from, inside, ct::zeros<ct::tile_load_t<decltype(from)>>());
}

FILL_IN
template <int M, int N, int K> TILE_FN void OP_NAME_BACKEND_NAME(View a, View b, View c) {
    auto [i, j] = place_in_bands<M, N>(c);
    auto rows = i * M + ct::iota<ct::tile<Index, ct::shape<M, 1>>>();
    auto cols = j * N + ct::iota<ct::tile<Index, ct::shape<1, N>>>();
    auto sum = ct::zeros<ct::tile<float, ct::shape<M, N>>>();
    for (Index k = 0; k < a.cols; k += K) {
        auto a_cols = k + ct::iota<ct::tile<Index, ct::shape<1, K>>>();
        auto b_rows = k + ct::iota<ct::tile<Index, ct::shape<K, 1>>>();
        sum = ct::mma(padded(a, rows, a_cols), padded(b, b_rows, cols), sum);
    }
    auto to = c.data + (rows * c.row_stride + cols * c.col_stride);
    auto inside = (rows < c.rows) & (cols < c.cols);
    ct::store_masked(to, ct::element_cast<typename decltype(c)::Element>(0.5f * sum), inside);
}
