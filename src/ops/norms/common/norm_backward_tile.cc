// The norms' backward. The rows of all slices are dealt out, ROWS at a time, among a fixed number of `parts`.
// Each part sums its own rows' share of dweight and dbias, and a second launch adds the shares: no atomics,
// so the bits repeat.
#include <tilegym/tile/tile.h>
using namespace tile;

// As load<ROWS, 1>. With that, the compiler waits for the rows before it asks for these, and a turn takes
// twice the latency.
template <int ROWS> TILE_FN auto per_row(auto column, Index i) {
    return gather(column, row_indices<ROWS>(i), full<1, 1>(Index(0)));
}

// Half of x - mean, since the whole may overflow. Without a mean it is x, whole.
TILE_FN auto deviation(const auto &x, const auto &half_mean, bool has_mean) {
    return has_mean ? x * 0.5f - half_mean : x;
}

// Block p is part p. It takes whole rows: one pass for their two sums, one to write dx. It is given somewhere
// to put its shares only if a row fits one tile.
template <int ROWS, int COLS>
TILE_FN void norm_backward(View grad, View in, View means, View rstds, View grad_x, View out, View weight,
                           View dweight, View dbias, float weight_shift, Index slices, Index parts) {
    auto weight_share = zeros<1, COLS>(), bias_share = zeros<1, COLS>();
    Index down = tiles<ROWS>(in.rows);
    float per_col = 1.0f / float(in.cols), whole = means ? 2 : 1; // what `normal` lacks
    for (Index turn = bid(); turn < slices * down; turn += parts) {
        Index s = turn < down ? 0 : turn / down, i = turn - s * down;
        auto half_mean = zeros<ROWS, 1>(), along = zeros<ROWS, 1>(), level = zeros<ROWS, 1>();
        auto dy = sweep_at<ROWS, COLS>(slice(grad, s), i);
        auto x = sweep_at<ROWS, COLS>(slice(in, s), i);
        if (means)
            half_mean = per_row<ROWS>(slice(means, s), i) * 0.5f;
        auto rstd = per_row<ROWS>(slice(rstds, s), i);
        for (Index j = 0; j < x.tiles; ++j) {
            auto g = dy.at(j), normal = deviation(x.at(j), half_mean, bool(means)) * rstd;
            if (dweight)
                weight_share = weight_share + col_sum(g * normal);
            if (dbias)
                bias_share = bias_share + col_sum(g);
            if (weight)
                g = g * (load<1, COLS>(weight, 0, j) + weight_shift);
            along = along + row_sum(g * normal) * (per_col * whole * whole);
            if (means)
                level = level + row_sum(g) * per_col;
        }
        for (Index j = 0; j < x.tiles; ++j) {
            auto g = dy.at(j);
            if (weight)
                g = g * (load<1, COLS>(weight, 0, j) + weight_shift);
            auto dx = (g - level - deviation(x.at(j), half_mean, bool(means)) * rstd * along) * rstd;
            if (grad_x)
                dx = dx + load<ROWS, COLS>(slice(grad_x, s), i, j);
            store(slice(out, s), i, j, dx);
        }
    }
    if (dweight)
        store(dweight, bid(), 0, weight_share * whole);
    if (dbias)
        store(dbias, bid(), 0, bias_share);
}
TILE_EXPORT(norm_backward, 8, 128);

// Block (j, p) sums part p's rows in the columns of tile j: grad into dbias, and grad times the normalised x
// into dweight. That finds the shares of rows too long for the kernel above and, without x, adds shares up.
template <int ROWS, int COLS>
TILE_FN void sum_columns(View grad, View in, View means, View rstds, View dweight, View dbias, Index slices,
                         Index parts) {
    auto products = zeros<ROWS, COLS>(), sums = zeros<ROWS, COLS>();
    Index down = tiles<ROWS>(grad.rows), j = bid();
    for (Index turn = bid(1); turn < slices * down; turn += parts) {
        Index s = turn < down ? 0 : turn / down, i = turn - s * down;
        auto g = load<ROWS, COLS>(slice(grad, s), i, j);
        sums = sums + g;
        if (dweight) {
            auto x = load<ROWS, COLS>(slice(in, s), i, j);
            if (means)
                x = deviation(x, load<ROWS, 1>(slice(means, s), i, 0) * 0.5f, true);
            products = products + g * (x * load<ROWS, 1>(slice(rstds, s), i, 0));
        }
    }
    if (dweight)
        store(dweight, bid(1), j, col_sum(products) * (means ? 2.0f : 1.0f));
    if (dbias)
        store(dbias, bid(1), j, col_sum(sums));
}
TILE_EXPORT(sum_columns, 8, 128);
