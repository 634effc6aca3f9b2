// Arithmetic on floats. Each result goes to a slice of its own.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int SIDE>
TILE_FN void tile_floats(View in, View row_in, View column_in, View exact, View close, float scalar,
                         float exp_limit, Const flip) {
    auto [i, j] = place<SIDE, SIDE>(in);
    auto x = load<SIDE, SIDE>(in, i, j);
    auto row = load<1, SIDE>(row_in, 0, j);
    auto column = load<SIDE, 1>(column_in, i, 0);

    store(slice(exact, 0), i, j, x + row);
    store(slice(exact, 1), i, j, column - x);
    store(slice(exact, 2), i, j, row * column);
    store(slice(exact, 3), i, j, scalar - abs(x));
    store(slice(exact, 4), i, j, max(x, row));
    store(slice(exact, 5), i, j, min(column, x));
    store(slice(exact, 6), i, j, select(x < row, column, inf));
    store(slice(exact, 7), i, j, select(column >= 0.0f, nan_value, x));
    store(slice(exact, 8), i, j, round_to(row_in, x));
    store(slice(exact, 9), i, j, cast<float>(x != x) + full<SIDE, SIDE>(2.0f) + zeros<SIDE, 1>());
    if (flip)
        x = -x;
    store(slice(exact, 10), i, j, x);

    // On cuda the error of exp grows with x. So from `exp_limit` up to where it saturates, it gets 1 instead.
    store(slice(close, 0), i, j, exp(select((abs(x) > exp_limit) & (abs(x) < 128.0f), 1.0f, x)));
    store(slice(close, 1), i, j, exp2(x));
    store(slice(close, 2), i, j, log(x));
    store(slice(close, 3), i, j, sqrt(x));
    store(slice(close, 4), i, j, rsqrt(x));
    store(slice(close, 5), i, j, tanh(x));
    store(slice(close, 6), i, j, x / column);
}
TILE_EXPORT(tile_floats, 32);
