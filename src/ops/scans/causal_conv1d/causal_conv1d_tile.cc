// Each block walks through ROWS tokens of one sequence in COLS channels, and keeps the last few in registers.
// It asks for four tokens at a time, so that their loads are in flight together.
#include "common/activations_tile.h"
using namespace activation;

// Something of four tokens in a row, from the earliest on. A narrower filter uses the last ones.
template <int COLS> struct Four { Tile<float, 1, COLS> a, b, c, d; };

template <int COLS> TILE_FN void push(Four<COLS> &window, const auto &next) {
    window.a = window.b;
    window.b = window.c;
    window.c = window.d;
    window.d = next;
}

template <int COLS> TILE_FN auto dot(const Four<COLS> &taps, const Four<COLS> &window, int width) {
    auto sum = taps.d * window.d;
    if (width > 1)
        sum += taps.c * window.c;
    if (width > 2)
        sum += taps.b * window.b;
    if (width > 3)
        sum += taps.a * window.a;
    return sum;
}

// Zeros if the view is left out, or has no such row.
template <int COLS> TILE_FN auto row_of(auto view, Index row, Index j) {
    return view && row >= 0 ? load<1, COLS>(view, row, j) : zeros<1, COLS>();
}

template <int COLS> TILE_FN Four<COLS> rows_from(auto view, Index first, Index j) {
    return {row_of<COLS>(view, first, j), row_of<COLS>(view, first + 1, j), row_of<COLS>(view, first + 2, j),
            row_of<COLS>(view, first + 3, j)};
}

// The state holds the tokens before the first.
template <int COLS> TILE_FN auto token(auto x, auto state, Index t, Index j, int width) {
    return t >= 0 ? load<1, COLS>(x, t, j) : row_of<COLS>(state, t + width - 1, j);
}

template <int COLS> TILE_FN Four<COLS> window_before(auto x, auto state, Index t, Index j, int width) {
    return {zeros<1, COLS>(), token<COLS>(x, state, t - 3, j, width), token<COLS>(x, state, t - 2, j, width),
            token<COLS>(x, state, t - 1, j, width)};
}

// Writes the last `count` of the four, one to a row.
template <int COLS>
TILE_FN void store_last(auto view, Index first, Index j, const Four<COLS> &rows, int count) {
    if (count > 3)
        store(view, first + count - 4, j, rows.a);
    if (count > 2)
        store(view, first + count - 3, j, rows.b);
    if (count > 1)
        store(view, first + count - 2, j, rows.c);
    if (count > 0)
        store(view, first + count - 1, j, rows.d);
}

// The block that reads the state also writes the new one, which may lie over it.
template <int ROWS, int COLS>
TILE_FN void causal_conv1d(View x, View weight, View bias, View state, View y, View new_state, Const width,
                           Const kind) {
    auto [i, j] = place<ROWS, COLS>(x);
    Index first = i * ROWS, end = first + ROWS < x.rows ? first + ROWS : x.rows;
    auto taps = rows_from<COLS>(weight, width - 4, j),
         window = window_before<COLS>(x, state, first, j, width);
    auto offset = row_of<COLS>(bias, 0, j);
    if (new_state && i == 0)
        store_last<COLS>(new_state, 0, j, window_before<COLS>(x, state, x.rows, j, width), width - 1);
    for (Index t = first; t < end; t += 4) {
        auto next = rows_from<COLS>(x, t, j);
        TILE_UNROLL for (int n = 0; n < 4; ++n) {
            push<COLS>(window, next.a);
            push<COLS>(next, next.d);
            store(y, t + n, j, activate(kind, dot<COLS>(taps, window, width) + offset));
        }
    }
}
TILE_EXPORT(causal_conv1d, 64, 256);

// A token's dx needs the slopes of the next three, so it is written three tokens late, and a block walks a
// little past its own. Each block has a row of bias_shares, and `width` rows of weight_shares.
template <int ROWS, int COLS>
TILE_FN void causal_conv1d_backward(View x, View weight, View bias, View state, View grad, View dx,
                                    View weight_shares, View bias_shares, Const width, Const kind) {
    auto [i, j] = place<ROWS, COLS>(x);
    Index first = i * ROWS, end = first + ROWS < x.rows ? first + ROWS : x.rows;
    auto taps = rows_from<COLS>(weight, width - 4, j),
         window = window_before<COLS>(x, state, first, j, width);
    auto offset = row_of<COLS>(bias, 0, j), none = zeros<1, COLS>(), of_bias = none;
    Four<COLS> slopes = {none, none, none, none}, of_taps = {none, none, none, none};
    for (Index t = first; t < end + 3; t += 4) {
        auto next = rows_from<COLS>(x, t, j), grads = rows_from<COLS>(grad, t, j);
        TILE_UNROLL for (int n = 0; n < 4; ++n) {
            push<COLS>(window, next.a);
            auto slope = activate_backward(kind, grads.a, dot<COLS>(taps, window, width) + offset);
            if (t + n >= x.rows)
                slope = none;
            push<COLS>(slopes, slope);
            push<COLS>(next, next.d);
            push<COLS>(grads, grads.d);
            if (t + n < end) {
                of_bias += slope;
                of_taps.a += slope * window.a;
                of_taps.b += slope * window.b;
                of_taps.c += slope * window.c;
                of_taps.d += slope * window.d;
            }
            if (t + n - 3 >= first && t + n - 3 < end)
                store(dx, t + n - 3, j,
                      dot<COLS>(taps, Four<COLS>{slopes.d, slopes.c, slopes.b, slopes.a}, width));
        }
    }
    if (weight_shares)
        store_last<COLS>(weight_shares, i * width, j, of_taps, width);
    if (bias_shares)
        store(bias_shares, i, j, of_bias);
}
TILE_EXPORT(causal_conv1d_backward, 64, 256);
