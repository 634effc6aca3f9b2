// Each block takes ROWS whole rows: one pass for their greatest size, one for the sums, and one to write.
// Sixth powers soon overflow, so the sums are of u = x * unit, which is at most about 1.
#include "norms/common/rescaling_tile.h"
#include <tilegym/tile/loops/row_parts.h>

// A value for each row, and each of u, its square and its cube.
template <int ROWS> struct Powers { Tile<float, ROWS, 1> first, second, third; };

template <int ROWS> TILE_FN auto unit_of(const auto &x) {
    auto top = full<ROWS, 1>(1.0f);
    for (Index j = 0; j < x.tiles; ++j)
        top = max(top, row_max(abs(x.at(j))));
    return 1.0f / min(top, 0x1p120f);
}

template <int ROWS> TILE_FN Powers<ROWS> no_sums() {
    return {zeros<ROWS, 1>(), zeros<ROWS, 1>(), zeros<ROWS, 1>()};
}

// Adds to the parts of the sums of each power's square.
TILE_FN void add_squares(auto &sums, const auto &u) {
    auto square = u * u, cube = square * u;
    sums.first += part_sum(square);
    sums.second += part_sum(square * square);
    sums.third += part_sum(cube * cube);
}

// The reciprocals of the three root mean squares.
template <int ROWS>
TILE_FN Powers<ROWS> scales_of(const Powers<ROWS> &squares, const auto &unit, Index cols, float eps) {
    float per_col = 1.0f / float(cols);
    auto shrink = unit * unit;
    return {rsqrt(squares.first * per_col + shrink * eps),
            rsqrt(squares.second * per_col + shrink * shrink * eps),
            rsqrt(squares.third * per_col + shrink * shrink * shrink * eps)};
}

template <int ROWS, int COLS> TILE_FN void poly_norm(View in, View weight, View bias, View out, float eps) {
    auto x = sweep<ROWS, COLS>(in);
    float offset = bias ? element(bias, 0, 0) : 0.0f;
    float of_cube = element(weight, 0, 0), of_square = element(weight, 0, 1), of_x = element(weight, 0, 2);
    auto unit = unit_of<ROWS>(x);
    auto squares = no_sums<ROWS>();
    for (Index j = 0; j < x.tiles; ++j)
        add_squares(squares, x.at(j) * unit);
    join_sums(squares.first, squares.second, squares.third);
    auto scales = scales_of<ROWS>(squares, unit, in.cols, eps);
    auto first = scales.first * of_x, second = scales.second * of_square, third = scales.third * of_cube;
    for (Index j = 0; j < x.tiles; ++j) {
        auto u = x.at(j) * unit;
        store(out, bid(), j, ((u * third + second) * u + first) * u + offset);
    }
}
TILE_EXPORT(poly_norm, 8, 128);

// Of u's powers: the sums of their squares, and of their products with the gradient. `level` sums that alone.
template <int ROWS> struct BackwardSums {
    Powers<ROWS> squares, along;
    Tile<float, ROWS, 1> level;
};

TILE_FN void add_power(auto &squares, auto &along, const auto &power, const auto &grad) {
    squares += part_sum(power * power);
    along += part_sum(power * grad);
}

template <int ROWS, int COLS>
TILE_FN BackwardSums<ROWS> backward_sums(const auto &dy, const auto &x, bool rescaled, const auto &unit) {
    auto level = zeros<ROWS, 1>();
    auto squares = no_sums<ROWS>(), along = no_sums<ROWS>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto g = dy.at(j), u = part_of<COLS>(x, j, rescaled, unit);
        level += part_sum(g);
        add_power(squares.first, along.first, u, g); // one power at a time, to save registers
        add_power(squares.second, along.second, u * u, g);
        add_power(squares.third, along.third, u * u * u, g);
    }
    join_sums(squares.first, squares.second, squares.third, along.first, along.second, along.third, level);
    return {squares, along, level};
}

// The backward has no time for the first pass, so only rows that turn out to be large get a unit.
// Each row's shares of the parameters' gradients go to four columns.
template <int ROWS, int COLS>
TILE_FN void poly_norm_backward(View grad, View in, View weight, View out, View cube_shares,
                                View square_shares, View x_shares, View bias_shares, float eps) {
    auto dy = sweep<ROWS, COLS>(grad);
    auto x = sweep<ROWS, COLS>(in);
    float of_cube = element(weight, 0, 0), of_square = element(weight, 0, 1), of_x = element(weight, 0, 2);
    auto unit = full<ROWS, 1>(1.0f);
    auto sums = backward_sums<ROWS, COLS>(dy, x, false, unit);
    auto is_large = !(sums.squares.third < 0x1p48f);
    bool rescaled = any(is_large);
    if (rescaled) {
        unit = select(is_large, unit_of<ROWS>(x), 1.0f);
        rescale<COLS>(x, unit);
        sums = backward_sums<ROWS, COLS>(dy, x, true, unit);
    }
    auto scales = scales_of<ROWS>(sums.squares, unit, in.cols, eps);
    Powers<ROWS> along = {sums.along.first * scales.first, sums.along.second * scales.second,
                          sums.along.third * scales.third};
    float per_col = 1.0f / float(in.cols);
    Powers<ROWS> direct = {scales.first * of_x, scales.second * (2 * of_square),
                           scales.third * (3 * of_cube)};
    Powers<ROWS> back = {direct.first * (scales.first * along.first * per_col),
                         direct.second * (scales.second * along.second * per_col),
                         direct.third * (scales.third * along.third * per_col)};
    for (Index j = 0; j < x.tiles; ++j) {
        // g * direct(u) - u * back(u * u), as one chain, which needs the fewest registers.
        auto g = dy.at(j), u = part_of<COLS>(x, j, rescaled, unit);
        auto du = fma(g, direct.third, (u * -back.third * u - back.second) * u);
        du = fma(g, direct.second, du * u - back.first);
        store(out, bid(), j, fma(g, direct.first, du * u) * unit);
    }
    if (bias_shares)
        store(bias_shares, bid(), 0, sums.level);
    if (x_shares) {
        store(cube_shares, bid(), 0, along.third);
        store(square_shares, bid(), 0, along.second);
        store(x_shares, bid(), 0, along.first);
    }
}
TILE_EXPORT(poly_norm_backward, 8, 128);
