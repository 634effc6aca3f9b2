// Each block takes the hidden layer of one pair of token and choice, at the row that `places` gives it.
#include "common/activations_tile.h"
using namespace activation;

template <int ROWS, int COLS>
TILE_FN void moe_hidden_backward(View dhidden, View gate, View up, IndexView places, View weights,
                                 View hidden, View dgate, View dup, View dweights) {
    static_assert(ROWS == 1, "each pair has a place of its own");
    auto [token, choice] = place<1, 1>(places);
    Index row = element(places, token, choice), steps = row < 0 ? 0 : tiles<COLS>(gate.cols);
    float weight = element(weights, token, choice);
    auto products = zeros<1, COLS>();
    for (Index j = 0; j < steps; ++j) {
        auto dh = load<1, COLS>(dhidden, row, j), g = load<1, COLS>(gate, row, j),
             u = load<1, COLS>(up, row, j);
        auto activated = silu(g);
        products += dh * (activated * u);
        store(hidden, row, j, activated * u * weight);
        store(dgate, row, j, activate_backward(TGI_SILU, dh * weight, g) * u);
        store(dup, row, j, dh * weight * activated);
    }
    if (dweights) // a place below -1 marks an id that is out of range
        store(dweights, token, choice, row_sum(products) + (row < -1 ? nan_value : 0.0f));
}
TILE_EXPORT(moe_hidden_backward, 1, 512);
