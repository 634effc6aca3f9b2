// One class's term of a divergence between the target's chance p and the model's q, and its slope. What a
// kind does not read is never computed on a GPU.
#pragma once
#include "losses/divergence/kinds_tile.h"
#include <tilegym/tile/tile.h>
using namespace tile;

template <class X> struct Chance { X value, logarithm; };

template <class X> TILE_FN Chance<X> chance_of(const X &x, bool is_log) {
    Chance<X> chance = {x, x};
    if (is_log)
        chance.value = exp(x);
    else
        chance.logarithm = log(x);
    return chance;
}

// Jensen-Shannon's mixture is target * p + model * q.
struct Shares {
    float target, model;
};

// A class that has no chance adds nothing, even where `gap` is infinite or NaN.
template <class X> TILE_FN X weighted(const X &chance, const X &gap) {
    return select(chance == 0.0f, 0.0f, chance * gap);
}

template <class X> struct Term { X value, slope; };

// All is found relative to the greater chance. The mixture then lies between a share and 1, where a quick
// logarithm is good enough, and no two large logarithms are subtracted after it.
template <class X>
TILE_FN Term<X> jensen_shannon(const Shares &shares, const X &log_q, const X &log_p, bool by_log) {
    constexpr float LN_2 = 0.693147181f, VANISHING = 128; // exp(-VANISHING) is 0
    X gap = select(log_p == log_q, 0.0f, log_p - log_q), greater = exp(max(log_p, log_q));
    auto target_leads = gap > 0.0f;
    X major = select(target_leads, shares.target, shares.model);
    X minor = select(target_leads, shares.model, shares.target) * exp(-abs(gap));
    X mixture = major + minor, log_mixture = quick_log2(mixture) * LN_2, distance = min(abs(gap), VANISHING);
    Term<X> term = {-greater * (mixture * log_mixture + minor * distance), gap};
    if (by_log)
        term.slope = -greater * select(target_leads, minor * (distance + log_mixture), major * log_mixture);
    else
        term.slope = (max(gap, 0.0f) + log_mixture) * -shares.model;
    return term;
}

// The slope is by log q, or else by q.
template <class X>
TILE_FN Term<X> term_of(int kind, const Shares &shares, const Chance<X> &q, const Chance<X> &p, bool by_log) {
    Term<X> term = {q.value, q.value};
    if (kind == TGI_KL) {
        term.value = weighted(p.value, p.logarithm - q.logarithm);
        term.slope = -p.value;
        if (!by_log)
            term.slope = weighted(term.slope, 1.0f / q.value);
    } else if (kind == TGI_REVERSE_KL) {
        term.value = weighted(q.value, q.logarithm - p.logarithm);
        term.slope = q.logarithm - p.logarithm + 1.0f;
    } else if (kind == TGI_JENSEN_SHANNON) {
        term = jensen_shannon(shares, q.logarithm, p.logarithm, by_log);
    } else {
        X gap = q.value - p.value;
        term.value = abs(gap) * 0.5f;
        term.slope = select(gap > 0.0f, 0.5f, select(gap < 0.0f, -0.5f, gap));
    }
    if (by_log && kind != TGI_KL && kind != TGI_JENSEN_SHANNON)
        term.slope = weighted(q.value, term.slope);
    return term;
}
