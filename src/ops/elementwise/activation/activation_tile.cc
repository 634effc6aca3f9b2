// Each block takes one tile. `kind` names the function.
#include "common/activations_tile.h"
using namespace activation;

template <int ROWS, int COLS> TILE_FN void activation_forward(View x, View y, Const kind) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, activate(kind, load<ROWS, COLS>(x, i, j)));
}
TILE_EXPORT(activation_forward, 1, 1024);

template <int ROWS, int COLS> TILE_FN void activation_backward(View grad, View x, View dx, Const kind) {
    auto [i, j] = place<ROWS, COLS>(dx);
    store(dx, i, j, activate_backward(kind, load<ROWS, COLS>(grad, i, j), load<ROWS, COLS>(x, i, j)));
}
TILE_EXPORT(activation_backward, 1, 1024);
