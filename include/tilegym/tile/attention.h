// Attention with the author's own scores: docs/attention.md. No score is ever stored.
#pragma once
#include <tilegym/tile/chain.h>
#include <tilegym/tile/loops/band.h>
#include <tilegym/tile/loops/patch.h>

namespace tile {

// What to subtract before exp: a row that has met nothing yet must give zeros, not NaN.
TILE_FN auto or_zero(const auto &top) { return select(top == -inf, 0.0f, top); }

// The GPU's own tanh, where it has one: one instruction, and good to 11 bits.
TILE_FN auto rough_tanh(const auto &tile) {
#if defined(TILE_TARGET_CUDA) && !defined(TILE_PORTABLE)
    auto approximate = [](float x) {
        asm("tanh.approx.f32 %0, %0;" : "+f"(x));
        return x;
    };
    return each(approximate, tile);
#else
    return tanh(tile);
#endif
}

// Ends a softmax whose scores reach `top`, and whose weights exp(score - top) add up to `total` and have made
// `sum`. It adds the sink, a scalar or a column that is -inf for none, and divides `sum`. Gives the lse.
TILE_FN auto softmax_end(const auto &top, const auto &total, auto &sum, const auto &sink) {
    auto shift = or_zero(max(top, sink));
    auto fade = exp(top - shift);
    auto all = total * fade + exp(sink - shift);
    sum = sum * select(all == 0.0f, 0.0f, fade / all);
    return shift + log(all);
}

namespace inner {

struct KeepAll {
    TILE_FN auto operator()(const auto &tile, auto) const { return tile; }
};

// One step of the online softmax of x, whose weights are exp2(rate * (x - top)) for a positive rate. Each row
// has a `top`, and earlier weights that add up to `total`, which whole_sum completes, and have made a sum.
//
// Any score that a row has met will do for its top, while the weights stay small. So a step first tries the
// top that it has, and looks for a new one only if that fails.
TILE_FN auto softmax_step(auto x, float rate, auto &top, auto &total, auto fade_sum, const auto &v,
                          bool is_first, auto keep) {
    // One multiply-add serves the rate and the top, unless there is no top, or rounding top * rate would
    // matter.
    auto is_plain = [&] { return abs(top * rate) < 0x1p16f; };
    auto raise_top = [&, is_plain, fade_sum] {
        auto new_top = max(top, row_max(x));
        auto fade = exp2((top - or_zero(new_top)) * rate);
        top = new_top;
        total = total * fade;
        if (!is_first)
            fade_sum(fade);
        if (some_row(!is_plain()))
            x = x - select(is_plain(), 0.0f, or_zero(top));
    };
    auto weigh = [&, is_plain](bool is_raised) {
        // Other rows fail the try if they see any key at all.
        auto is_meant = is_plain() | is_raised;
        return exp2(x * select(is_meant, rate, 0x1p-126f) -
                    select(is_plain(), top * rate, is_raised ? 0.0f : -64.0f));
    };
#ifdef TILE_TARGET_CUDA
    constexpr float MOST = 0x1p12f; // within f16's range
#pragma unroll 1
    for (bool is_raised = is_first;; is_raised = true) {
        if (is_raised)
            raise_top();
        auto weights = weigh(is_raised);
        auto added = partial_sum(weights);
        auto factor = as_factor(v, keep(weights));
        if (!some_row(added > MOST) || is_raised) {
            total = total + added;
            return factor;
        }
    }
#else
    raise_top();
    auto weights = weigh(true);
    total = total + partial_sum(weights);
    return as_factor(v, keep(weights));
#endif
}

// The band of the M rows from `first` on, which it counts from 0.
template <int M> TILE_FN Band band_from_row(Band band, Index first, auto k) {
    return {narrowed(k, clamp(first + band.from, -M, band.cols)),
            narrowed(k, clamp(first + band.to, -M, band.cols)), narrowed(k, band.cols)};
}

// The tensor cores multiply a hidden key's value by zero, which does not hide NaN or inf. This takes the keys
// one by one, and leaves those out. It has few registers, and is near a thousand times slower.
template <int M>
TILE_FN auto attend_key_by_key(auto own_q, auto k, auto v, auto own_o, Index first, Band band, float scale,
                               auto score, float sink, float value_scale, auto keep) {
    constexpr int WIDTH = 32;
    Steps keys = steps_through<1>(band, 0, own_q.rows);
    auto lse = zeros<M, 1>();
    for (Index part = 0; part == 0 || part < tiles<WIDTH>(v.cols); ++part) {
        auto top = full<M, 1>(-inf);
        auto total = zeros<M, 1>();
        auto sum = zeros<M, WIDTH>();
        for (Index key = keys.first; key < keys.end; ++key) {
            if (!some_row((!isnan(total)) & (iota_rows<M>() < own_q.rows))) // NaN stays NaN
                break;
            auto x = dots_with_key<M>(own_q, k, key);
            auto ahead = key - iota_rows<M>();
            x = score(x, Patch<M, 1>{first, key});
            x = select((ahead >= band.from) & (ahead < band.to) & (x != -inf), x * scale, -inf);
            auto shift = or_zero(max(top, x));
            auto fade = exp(top - shift);
            auto weight = exp(x - shift);
            top = max(top, x);
            total = total * fade + weight;
            auto added = keep(weight * load_key<WIDTH>(v, key, part), Patch<M, 1>{first, key});
            sum = select(x == -inf, sum, sum * fade + added);
        }
        lse = softmax_end(top, total, sum, sink);
        store(own_o, 0, part, sum * value_scale);
    }
    return lse;
}

} // namespace inner

// Attends from up to M rows of q to the keys that `band` leaves them, stores those rows of o, and gives their
// lse. A score is scale * score(dots, patch), or hidden where that function gives -inf. A scale that is not
// positive is slow here, and belongs in the function. `sink` is one more score, which has no value.
// `value_scale` multiplies the values. keep(tile, patch) gives the tile with zeros for weights that are to
// count only in the denominator, as in dropout.
template <int M, int N, int D, int DV, class Keep = inner::KeepAll>
TILE_FN Tile<float, M, 1> attend(auto q, auto k, auto v, auto o, Rows own, Band band, float scale, auto score,
                                 float sink = -inf, float value_scale = 1, Keep keep = {}) {
    Index first = inner::narrowed(inner::view_of(q), own.first),
          count = inner::narrowed(inner::view_of(q), own.count);
    Band near = inner::band_from_row<M>(band, first, inner::view_of(k));
    Steps steps = steps_through<N>(near, 0, count);
    Inside inside = steps_inside<N>(near, 0, count);
    bool is_usual = scale > 1e-30f && scale < 1e30f;
    auto top = full<M, 1>(-inf);
    auto total = zeros<M, 1>();
    bool is_first = true;
    auto weigh = [&, near, inside, score, keep, values = inner::view_of(v)](Index j, const auto &dots,
                                                                            auto fade) {
        Tile<float, M, N> x = score(dots, Patch<M, N>{first, j});
        if (is_cut(inside, j))
            x = hide_outside<M, N>(x, near, 0, j);
        auto weights = inner::softmax_step(x, scale * 1.44269504f, top, total, fade, values, is_first,
                                           [=](const auto &all) {
                                               return keep(all, Patch<M, N>{first, j});
                                           });
        is_first = false;
        return weights;
    };
    auto own_q = row_range(q, first, count);
    auto lse = zeros<M, 1>();
    auto share = full<M, 1>(value_scale);
    auto sum = chain<M, N, D, DV>(steps.first, is_usual ? steps.end : 0, own_q, k, v, weigh, [&] {
        lse = softmax_end(top * scale, inner::whole_sum(total), share, sink);
    });
    if constexpr (!inner::only_fetches<decltype(inner::view_of(q))>) {
        auto own_o = row_range(o, first, count);
        sum = sum * share;
        if (is_usual && !inner::some_row(inner::partial_sum(sum) * 0.0f != 0.0f))
            store(own_o, 0, 0, sum);
        else
            lse = inner::attend_key_by_key<M>(own_q, k, v, inner::plainly(own_o), first, near, scale, score,
                                              sink, value_scale, keep);
    }
    return lse;
}

} // namespace tile
