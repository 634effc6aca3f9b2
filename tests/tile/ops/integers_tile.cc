// Arithmetic on integers and masks. Each result goes to a slice of its own.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE>
TILE_FN void tile_integers(IndexView in, IndexView row_in, IndexView out, IndexView odd, Index offset) {
    auto [i, j] = place<SIDE, SIDE>(in);
    auto x = load<SIDE, SIDE>(in, i, j);
    auto row = load<1, SIDE>(row_in, 0, j, 1);
    auto put = [&, i = i, j = j](Index n, const auto &tile) {
        store(slice(out, n), i, j, cast<Index>(tile));
    };

    put(0, x * row + offset);
    put(1, max(-x, row) - min(abs(x), row));
    put(2, row_indices<SIDE>(i) * 1000 + col_indices<SIDE>(j));
    put(3, iota_rows<SIDE>() + i * SIDE - iota_cols<SIDE>() - j * SIDE);

    auto a = cast<int>(x);
    auto b = cast<int>(row);
    put(4, a / b);
    put(5, a % b);
    put(6, ~a >> (b & 31));
    put(7, cast<int>(cast<float>(a % 1000) * 0.25f));

    auto u = cast<unsigned>(a);
    auto v = cast<unsigned>(b);
    put(8, u * 0x9e3779b9u + v);
    put(9, mulhi(u, v * 0x01000193u));
    put(10, ((u << (v & 31u)) | (u >> 7u)) ^ v);

    auto low = a % 64;
    put(11, ((low < b) & !(low <= -b)) | ((low == b) ^ (low > 60)));
    store(odd, i, j, cast<Index>((u & 1u) != 0u));
}
TILE_EXPORT(tile_integers, 32);
