// The draw is a race: each candidate gets a random arrival time, at a rate that is its probability. Nothing
// is sorted. A winner outside the nucleus takes all that are no likelier out of the race, which is run again.
// A setting is a column, with a value for each of a block's rows.
#pragma once
#include "common/random_tile.h"
#include "rows/common/order_tile.h"

// No score so far below the greatest can win.
constexpr float NEGLIGIBLE = -32;

template <int ROWS> TILE_FN auto setting(auto column, Index i, float otherwise) {
    return column ? load<ROWS, 1>(column, i, 0, otherwise) : full<ROWS, 1>(otherwise);
}
template <int ROWS> TILE_FN auto whole_setting(auto column, Index i, Index otherwise) {
    return column ? cast<Index>(load<ROWS, 1>(column, i, 0, 1)) : full<ROWS, 1>(otherwise);
}

TILE_FN auto are_valid(const auto &temperature, const auto &top_p, const auto &top_k, const auto &min_p,
                       const auto &penalty) {
    return (temperature >= 0.0f) & (temperature <= 1e6f) & (top_p >= 0.0f) & (top_p <= 1.0f) &
           (top_k >= Index(1)) & (min_p >= 0.0f) & (min_p <= 1.0f) & (penalty >= 1e-6f) & (penalty <= 1e6f);
}

TILE_FN auto penalised(const auto &x, const auto &seen, const auto &penalty) {
    return select(cast<int>(seen) != 0, x * select(x > 0.0f, 1.0f / penalty, penalty), x);
}

// The key of each row's greatest logit. NaN is the greatest at temperature 0, as in argmax, and else is -inf.
TILE_FN auto greatest_key(const auto &x, const auto &temperature) {
    auto key = order_keys(max(row_max(x), -inf));
    if (any(temperature == 0.0f))
        key = select(temperature == 0.0f, row_max(order_keys(x)), key);
    return key;
}

// An exponentially distributed time. The shortest decide the draw, and 1 - u would round them away.
TILE_FN auto arrival_time(const auto &bits) {
    auto u = (cast<float>(bits) + 0.5f) * 0x1p-32f;
    auto series = u * (1.0f + u * (0.5f + u * (1.0f / 3 + u * 0.25f)));
    return select(u < 0x1p-5f, series, -log(max(1.0f - u, 0x1p-33f)));
}

// Gives the random bits of the block's rows at some columns. If each two of those are known to share a
// counter, `come_in_pairs` lets a thread that holds both run the generator once.
template <int ROWS>
TILE_FN auto bits_of_rows(auto in, auto offset, auto row_offsets, Index seed, bool come_in_pairs) {
    auto first = row_offsets ? load<ROWS, 1>(row_offsets, bid(), 0)
                             : full<ROWS, 1>(offset ? Index(element(offset, 0, 0)) : Index(0));
    auto row_start = (row_indices<ROWS>(bid()) + bid(1) * in.rows) * (row_offsets ? 0 : in.cols);
    return [=](const auto &cols) {
        auto number = row_start + cols, counter = (number >> 1) + first;
        auto is_second = (cast<unsigned>(number) & 1u) == 1u;
        if (come_in_pairs) {
            is_second = (cast<int>(iota_cols<Shape<decltype(number)>::COLS>()) & full<ROWS, 1>(1)) == 1;
            counter = select(is_second, swap_neighbours(counter), counter);
        }
        return random_bits(counter, is_second, seed);
    };
}

// The place of each row's winner among `steps` tiles, or -1. logits_at(j) is padded with -inf, and bits_at(j)
// has its random bits. `top_key` is of the greatest logit, and `least_key` of the least that top_k keeps.
template <int ROWS, int COLS>
TILE_FN auto race(Index steps, auto logits_at, auto bits_at, const auto &top_key, const auto &least_key,
                  const auto &temperature, const auto &top_p, const auto &min_p, const auto &is_valid) {
    auto top = values_of_keys(top_key), least = values_of_keys(least_key);
    auto sharpness = 1.0f / temperature, least_score = max(log(min_p), NEGLIGIBLE);
    auto scores_of = [=](const auto &x) { return select(x == top, 0.0f, (x - top) * sharpness); };
    auto is_greedy = temperature == 0.0f;
    bool has_greedy_row = any(is_greedy);

    auto winner = full<ROWS, 1>(Index(-1));
    auto beaten = full<ROWS, 1>(-inf);
    auto is_open = is_valid & (is_greedy | (top > -inf));
    while (any(is_open)) {
        auto best = zeros<ROWS, COLS>(), best_logits = best;
        auto best_steps = full<ROWS, COLS>(0);
        for (Index j = 0; j < steps; ++j) {
            auto x = logits_at(j);
            auto score = scores_of(x);
            auto speed = select((x >= least) & (x > beaten) & (score >= least_score),
                                exp(score) * (1.0f / arrival_time(bits_at(j))), 0.0f);
            if (has_greedy_row)
                speed = select(is_greedy, cast<float>(order_keys(x) == top_key), speed);
            best_steps = select(speed > best, int(j), best_steps);
            best_logits = select(speed > best, x, best_logits);
            best = max(best, speed);
        }
        auto places = cast<Index>(best_steps) * COLS + iota_cols<COLS>();
        auto place = row_min(select(best == row_max(best), places, steps * COLS));
        winner = select(is_open, place, winner);

        is_open = is_open & !is_greedy & (top_p < 1.0f);
        if (any(is_open)) {
            auto logit = row_max(select(places == place, best_logits, -inf));
            is_open = is_open & (logit > beaten) & (logit < top);
            beaten = logit;
        }
        if (any(is_open)) {
            auto all = zeros<ROWS, COLS>(), likelier = all;
            for (Index j = 0; j < steps; ++j) {
                auto x = logits_at(j);
                auto mass = select(x >= least, exp(scores_of(x)), 0.0f);
                all += mass;
                likelier += select(x > beaten, mass, 0.0f);
            }
            is_open = is_open & (row_sum(likelier) >= row_sum(all) * top_p);
        }
    }
    return winner;
}
