// Each block walks through a span of one sequence's tokens in COLS channels, and keeps the last few in
// registers. It moves STEP tokens at a time, so that their loads are in flight together. A span is a multiple
// of STEP.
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

// A block's tokens, from `first` up to `end`, and its tile of channels.
struct Span {
    Index number, first, end, j;
};
template <int COLS> TILE_FN Span own_span(auto x, Index length) {
    auto [i, j] = place<1, COLS>(x);
    Index first = i * length;
    return {i, first, first + length < x.rows ? first + length : x.rows, j};
}

// The block that reads the state also writes the new one, which may lie over it.
template <int STEP, int COLS>
TILE_FN void causal_conv1d(View x, View weight, View bias, View state, View y, View new_state, Const width,
                           Const kind, Index span_length) {
    auto [span, first, end, j] = own_span<COLS>(x, span_length);
    prefetch<STEP, COLS>(x, first / STEP, j);
    auto taps = rows_from<COLS>(weight, width - 4, j),
         window = window_before<COLS>(x, state, first, j, width);
    auto offset = row_of<COLS>(bias, 0, j);
    if (new_state && span == 0)
        store_last<COLS>(new_state, 0, j, window_before<COLS>(x, state, x.rows, j, width), width - 1);
    for (Index i = first / STEP; i * STEP < end; ++i) {
        auto tokens = load<STEP, COLS>(x, i, j);
        if ((i + 1) * STEP < end)
            prefetch<STEP, COLS>(x, i + 1, j);
        TILE_UNROLL for (int n = 0; n < STEP; ++n) {
            push<COLS>(window, subtile<1, COLS>(tokens, n, 0));
            tokens = with_subtile(tokens, n, 0, dot<COLS>(taps, window, width) + offset);
        }
        store(y, i, j, activate(kind, tokens));
    }
}
TILE_EXPORT(causal_conv1d, 1, 256);

// What the backward carries from token to token. The slopes are by the filter's results.
template <int COLS> struct Walk {
    Four<COLS> taps, window, slopes, of_taps;
    Tile<float, 1, COLS> offset, of_bias;
};

template <int COLS>
TILE_FN void take_token(Walk<COLS> &walk, const auto &x, const auto &grad, bool counts, int width, int kind) {
    push<COLS>(walk.window, x);
    auto slope = activate_backward(kind, grad, dot<COLS>(walk.taps, walk.window, width) + walk.offset);
    push<COLS>(walk.slopes, slope);
    if (counts) {
        walk.of_bias += slope;
        walk.of_taps.a += slope * walk.window.a;
        walk.of_taps.b += slope * walk.window.b;
        walk.of_taps.c += slope * walk.window.c;
        walk.of_taps.d += slope * walk.window.d;
    }
}

// The same for token t, which may lie past the end.
template <int COLS>
TILE_FN void take_single(Walk<COLS> &walk, auto x, auto grad, Index t, Index j, bool counts, int width,
                         int kind) {
    if (t < x.rows)
        take_token<COLS>(walk, load<1, COLS>(x, t, j), load<1, COLS>(grad, t, j), counts, width, kind);
    else
        push<COLS>(walk.slopes, zeros<1, COLS>());
}

// Of the token that came three before the last one.
template <int COLS> TILE_FN auto input_slope(const Walk<COLS> &walk, int width) {
    return dot<COLS>(walk.taps, Four<COLS>{walk.slopes.d, walk.slopes.c, walk.slopes.b, walk.slopes.a},
                     width);
}

// A token's dx needs the slopes of the next three, so a block reads three tokens ahead of what it writes. It
// sums the parameters' gradients over those that it reads then, and the first block also over the first
// three. Each block has a row of bias_shares, and `width` rows of weight_shares.
template <int STEP, int COLS>
TILE_FN void causal_conv1d_backward(View x, View weight, View bias, View state, View grad, View dx,
                                    View weight_shares, View bias_shares, Const width, Const kind,
                                    Index span_length) {
    constexpr int AHEAD = 3;
    auto [span, first, end, j] = own_span<COLS>(x, span_length);
    prefetch<AHEAD + STEP, COLS>(row_range(x, first, end - first), 0, j);
    prefetch<AHEAD + STEP, COLS>(row_range(grad, first, end - first), 0, j);
    auto none = zeros<1, COLS>();
    Walk<COLS> walk = {rows_from<COLS>(weight, width - 4, j),
                       window_before<COLS>(x, state, first, j, width),
                       {none, none, none, none},
                       {none, none, none, none},
                       row_of<COLS>(bias, 0, j),
                       none};
    TILE_UNROLL for (int n = 0; n < AHEAD; ++n)
        take_single<COLS>(walk, x, grad, first + n, j, span == 0, width, kind);

    Index skipped = x.rows < AHEAD ? x.rows : AHEAD, later = x.rows - skipped;
    auto later_x = row_range(x, skipped, later);
    auto later_grad = row_range(grad, skipped, later);
    Index i = first / STEP, steps = (end < later ? end : later) / STEP;
    for (; i < steps; ++i) {
        auto tokens = load<STEP, COLS>(later_x, i, j), grads = load<STEP, COLS>(later_grad, i, j);
        if (i + 1 < steps) {
            prefetch<STEP, COLS>(later_x, i + 1, j);
            prefetch<STEP, COLS>(later_grad, i + 1, j);
        }
        TILE_UNROLL for (int n = 0; n < STEP; ++n) {
            take_token<COLS>(walk, subtile<1, COLS>(tokens, n, 0), subtile<1, COLS>(grads, n, 0), true, width,
                             kind);
            grads = with_subtile(grads, n, 0, input_slope<COLS>(walk, width));
        }
        store(dx, i, j, grads);
    }
    for (Index t = i * STEP; t < end; ++t) {
        take_single<COLS>(walk, x, grad, t + AHEAD, j, true, width, kind);
        store(dx, t, j, input_slope<COLS>(walk, width));
    }
    if (weight_shares)
        store_last<COLS>(weight_shares, span * width, j, walk.of_taps, width);
    if (bias_shares)
        store(bias_shares, span, j, walk.of_bias);
}
TILE_EXPORT(causal_conv1d_backward, 1, 256);
