// A row's cross entropy and its slopes, with the terms that a call may add. `kinds` comes from a Const, so on
// a GPU those that it lacks cost nothing.
#pragma once
#include "common/exponentials_tile.h"
#include "rows/cross_entropy/term_kinds_tile.h"
using namespace tile;

struct Terms {
    int kinds;
    float scale, cap, smoothing, z_loss;
};

template <class X> TILE_FN X shaped(X x, const Terms &terms) {
    if (terms.kinds & TGI_CAPPED)
        x = scaled(tanh(x * (terms.scale / terms.cap)), terms.cap);
    else if (terms.kinds & TGI_SCALED)
        x = scaled(x, terms.scale);
    return x;
}

// The same bits, for a pass over a row. Most logits lie far below the cap.
template <class X> TILE_FN X shaped_in_row(const X &x, const Terms &terms) {
    if (terms.kinds & TGI_CAPPED)
        return scaled(tanh_of_small(x * (terms.scale / terms.cap)), terms.cap);
    return shaped(x, terms);
}

// From a slope by the shaped logits `z` to one by the logits.
template <class X> TILE_FN X unshaped_slope(X slope, const X &z, const Terms &terms) {
    if (terms.kinds & TGI_CAPPED)
        slope = slope * (1.0f - (z * (1.0f / terms.cap)) * (z * (1.0f / terms.cap)));
    if (terms.kinds & TGI_SCALED)
        slope = slope * terms.scale;
    return slope;
}

// Each row's weight: that of its target's class.
template <int ROWS> TILE_FN auto target_weights(auto class_weights, const auto &target) {
    auto weights = full<ROWS, 1>(1.0f);
    if (class_weights)
        weights = gather(class_weights, full<1, 1>(Index(0)), target, 1.0f);
    return weights;
}

// `weight_sum` is given if the classes have weights and the labels are smoothed.
TILE_FN float mean_weight(auto weight_sum, Index classes) {
    return weight_sum ? element(weight_sum, 0, 0) / float(classes) : 1.0f;
}

template <int ROWS> struct RowLosses { Tile<float, ROWS, 1> loss, shift, total; };

// Adds tile j to the parts of a row's sums.
template <int COLS, class X>
TILE_FN void add_logits(auto &exponentials, auto &excess, const X &z, const X &above_pivot,
                        auto class_weights, Index j, const Terms &terms) {
    add_exponential_parts(exponentials, z);
    if (terms.kinds & TGI_SMOOTHED && class_weights)
        excess += part_sum(above_pivot * load<1, COLS>(class_weights, 0, j));
    else if (terms.kinds & TGI_SMOOTHED)
        excess += part_sum(above_pivot);
}

// One pass over the sweep `x`, which is padded with -inf. `shaping` is what it and `chosen` have yet to go
// through. Smoothing sums the logits less the chosen one, so that a large offset cancels early.
template <int ROWS, int COLS>
TILE_FN RowLosses<ROWS> row_losses(const auto &x, auto chosen, const auto &weight, auto class_weights,
                                   auto weight_sum, const Terms &shaping, const Terms &terms) {
    chosen = shaped(chosen, shaping);
    auto pivot = select(abs(chosen) < inf, chosen, 0.0f), excess = zeros<ROWS, 1>();
    auto parts = no_exponentials<ROWS>();
    for (Index j = 0; j < x.tiles; ++j) {
        auto z = shaped_in_row(x.at(j), shaping);
        if (terms.kinds & (TGI_CAPPED | TGI_SMOOTHED) && j + 1 == x.tiles)
            add_logits<COLS>(parts, excess, select(cols_within<COLS>(x.view, j), z, -inf),
                             select(cols_within<COLS>(x.view, j), z - pivot, 0.0f), class_weights, j, terms);
        else
            add_logits<COLS>(parts, excess, z, z - pivot, class_weights, j, terms);
    }
    auto sums = joined_exponentials(parts);
    if (terms.kinds & TGI_SMOOTHED)
        join_sums(excess);
    auto log_total = log(sums.total), loss = ((sums.shift - chosen) + log_total) * weight;
    if (terms.kinds & TGI_SMOOTHED) {
        auto uniform = ((sums.shift - pivot) + log_total) * mean_weight(weight_sum, x.view.cols) -
                       excess / float(x.view.cols);
        loss = loss * (1.0f - terms.smoothing) + uniform * terms.smoothing;
    }
    if (terms.kinds & TGI_Z_LOSS)
        loss += (sums.shift + log_total) * (sums.shift + log_total) * terms.z_loss;
    return {loss, sums.shift, sums.total};
}

// The loss's slopes by the shaped logits of tile j, from their chances.
template <int COLS, class X>
TILE_FN X loss_slopes(X chance, Index j, Index classes, const auto &target, auto weight, const auto &lse,
                      auto class_weights, auto weight_sum, const Terms &terms) {
    if (terms.kinds & TGI_SMOOTHED)
        weight = weight * (1.0f - terms.smoothing);
    auto rise = weight;
    if (terms.kinds & TGI_SMOOTHED)
        rise += terms.smoothing * mean_weight(weight_sum, classes);
    if (terms.kinds & TGI_Z_LOSS)
        rise += lse * (2 * terms.z_loss);
    if (class_weights || terms.kinds & (TGI_SMOOTHED | TGI_Z_LOSS))
        chance = chance * rise;
    auto slope = chance;
    if (terms.kinds & TGI_SMOOTHED) {
        auto share = full<1, COLS>(terms.smoothing / float(classes));
        if (class_weights)
            share = share * load<1, COLS>(class_weights, 0, j);
        slope = slope - share;
    }
    // Few tiles hold a target. With several rows, finding that out would take a barrier.
    if (Shape<X>::ROWS > 1 || any((target >= j * COLS) & (target < (j + 1) * COLS)))
        slope = select(col_indices<COLS>(j) == target, slope - weight, slope);
    return slope;
}

// What a coarse lse has rounded away. It reads the logits of tile row i only if one of them needs it.
template <int ROWS, int COLS>
TILE_FN auto lse_remainder(auto logits, Index i, const auto &lse, const Terms &terms) {
    auto is_coarse = abs(lse) >= float(TGI_COARSE_LSE);
    auto total = zeros<ROWS, 1>();
    Index steps = any(is_coarse) ? tiles<COLS>(logits.cols) : 0;
    for (Index j = 0; j < steps; ++j) {
        auto chance = exp(shaped(load<ROWS, COLS>(logits, i, j, -inf), terms) - lse);
        if (terms.kinds & TGI_CAPPED)
            chance = select(cols_within<COLS>(logits, j), chance, 0.0f);
        total = total + row_sum(chance);
    }
    return select(is_coarse, log(total), 0.0f);
}
