// Each block takes ROWS whole rows: one pass for their greatest size, one for the sums, and one to write.
// Sixth powers soon overflow, so the sums are of u = x * unit, which is at most about 1.
#include <tilegym/tile/tile.h>
using namespace tile;

// A value for each row, and each of u, its square and its cube.
template <int ROWS> struct Powers { Tile<float, ROWS, 1> first, second, third; };

template <int ROWS> TILE_FN auto unit_of(const auto &x) {
    auto top = full<ROWS, 1>(1.0f);
    for (Index j = 0; j < x.tiles; ++j)
        top = max(top, row_max(abs(x.at(j))));
    return 1.0f / min(top, 0x1p120f);
}

// The reciprocals of the three root mean squares.
template <int ROWS> TILE_FN Powers<ROWS> scales_of(const auto &x, const auto &unit, float eps) {
    auto first = zeros<ROWS, 1>(), second = zeros<ROWS, 1>(), third = zeros<ROWS, 1>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto u = x.at(j) * unit, square = u * u;
        first += row_sum(square);
        second += row_sum(square * square);
        third += row_sum(square * square * square);
    }
    float per_col = 1.0f / float(x.view.cols);
    auto shrink = unit * unit;
    return {rsqrt(first * per_col + shrink * eps), rsqrt(second * per_col + shrink * shrink * eps),
            rsqrt(third * per_col + shrink * shrink * shrink * eps)};
}

template <int ROWS, int COLS> TILE_FN void poly_norm(View in, View weight, View bias, View out, float eps) {
    auto x = sweep<ROWS, COLS>(in);
    float offset = bias ? element(bias, 0, 0) : 0.0f;
    float of_cube = element(weight, 0, 0), of_square = element(weight, 0, 1), of_x = element(weight, 0, 2);
    auto unit = unit_of<ROWS>(x);
    auto scales = scales_of<ROWS>(x, unit, eps);
    auto first = scales.first * of_x, second = scales.second * of_square, third = scales.third * of_cube;
    for (Index j = 0; j < x.tiles; ++j) {
        auto u = x.at(j) * unit;
        store(out, bid(), j, ((u * third + second) * u + first) * u + offset);
    }
}
TILE_EXPORT(poly_norm, 8, 128);

// Each row's shares of the parameters' gradients go to four columns.
template <int ROWS, int COLS>
TILE_FN void poly_norm_backward(View grad, View in, View weight, View out, View cube_shares,
                                View square_shares, View x_shares, View bias_shares, float eps) {
    auto dy = sweep<ROWS, COLS>(grad);
    auto x = sweep<ROWS, COLS>(in);
    float of_cube = element(weight, 0, 0), of_square = element(weight, 0, 1), of_x = element(weight, 0, 2);
    auto unit = unit_of<ROWS>(x);
    auto scales = scales_of<ROWS>(x, unit, eps);
    auto level = zeros<ROWS, 1>();
    Powers<ROWS> along = {level, level, level};
    for (Index j = 0; j < x.tiles; ++j) {
        auto g = dy.at(j), u = x.at(j) * unit;
        if (bias_shares)
            level += row_sum(g);
        along.first += row_sum(g * u) * scales.first;
        along.second += row_sum(g * u * u) * scales.second;
        along.third += row_sum(g * u * u * u) * scales.third;
    }
    if (bias_shares)
        store(bias_shares, bid(), 0, level);
    if (x_shares) {
        store(cube_shares, bid(), 0, along.third);
        store(square_shares, bid(), 0, along.second);
        store(x_shares, bid(), 0, along.first);
    }
    float per_col = 1.0f / float(in.cols);
    Powers<ROWS> direct = {scales.first * of_x, scales.second * (2 * of_square),
                           scales.third * (3 * of_cube)};
    Powers<ROWS> back = {direct.first * (scales.first * along.first * per_col),
                         direct.second * (scales.second * along.second * per_col),
                         direct.third * (scales.third * along.third * per_col)};
    for (Index j = 0; j < x.tiles; ++j) {
        auto u = x.at(j) * unit, square = u * u;
        auto du = dy.at(j) * ((u * direct.third + direct.second) * u + direct.first) -
                  u * ((square * back.third + back.second) * square + back.first);
        store(out, bid(), j, du * unit);
    }
}
TILE_EXPORT(poly_norm_backward, 8, 128);
