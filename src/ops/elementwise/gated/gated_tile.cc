// y = f(gate) * up, where `kind` names f. Each block takes one tile.
#include "common/activations_tile.h"
using namespace activation;

template <int ROWS, int COLS> TILE_FN void gated(View gate, View up, View y, Const kind) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto g = load<ROWS, COLS>(gate, i, j), u = load<ROWS, COLS>(up, i, j);
    store(y, i, j, activate(kind, g) * u);
}
TILE_EXPORT(gated, 1, 1024);

template <int ROWS, int COLS>
TILE_FN void scaled_gated(View gate, View up, View y, Const kind, float gate_scale, float scale) {
    auto [i, j] = place<ROWS, COLS>(y);
    auto g = load<ROWS, COLS>(gate, i, j), u = load<ROWS, COLS>(up, i, j);
    store(y, i, j, activate(kind, g * gate_scale) * (u * scale));
}
TILE_EXPORT(scaled_gated, 1, 1024);

template <int ROWS, int COLS>
TILE_FN void gated_backward(View grad, View gate, View up, View dgate, View dup, View y, Const kind,
                            Const is_scaled, float gate_scale, float scale) {
    auto [i, j] = place<ROWS, COLS>(grad);
    auto dy = load<ROWS, COLS>(grad, i, j), g = load<ROWS, COLS>(gate, i, j), u = load<ROWS, COLS>(up, i, j);
    if (is_scaled) {
        g = g * gate_scale;
        u = u * scale;
    }
    auto through_gate = activate_backward(kind, dy, g) * u; // dy * u could overflow where the slope is 0
    if (is_scaled) {
        through_gate = through_gate * gate_scale;
        dy = dy * scale;
    }
    store(dgate, i, j, through_gate);
    auto activated = activate(kind, g);
    store(dup, i, j, dy * activated);
    if (y)
        store(y, i, j, activated * u);
}
TILE_EXPORT(gated_backward, 1, 1024);
