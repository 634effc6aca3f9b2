// Each block makes one M x N tile of y. A norm comes as `rstd`, with one factor for each row. Or a lone row
// of x comes again, `folded` into a matrix, and each block measures it while its first weights are on their
// way.
#include "common/activations_tile.h"
#include <tilegym/tile/multiply.h>
using namespace activation;

// f32 holds the squares of any row at one of three scales.
TILE_FN Tile<float, 1, 1> rstd_of(auto folded, float eps) {
    if (!folded)
        return zeros<1, 1>();
    constexpr float UP = 0x1p90f, DOWN = 0x1p-80f;
    auto plain = zeros<64, 1>(), raised = plain, lowered = plain;
    for (Index i = 0; i < tiles<64>(folded.rows); ++i) {
        auto x = load<64, 64>(folded, i, 0);
        plain += row_sum(x * x);
        raised += row_sum((x * UP) * (x * UP));
        lowered += row_sum((x * DOWN) * (x * DOWN));
    }
    float count = float(folded.rows * folded.cols);
    auto at_scale = [=](auto sums, float scale) {
        return scale * rsqrt(col_sum(sums) / count + eps * scale * scale);
    };
    auto usual = at_scale(plain, 1);
    return select(usual > 0x1p50f, at_scale(raised, UP),
                  select(usual < 0x1p-50f, at_scale(lowered, DOWN), usual));
}

TILE_FN auto finished(auto sums, auto rstd, auto folded, auto own_rstd, auto bias, auto at) {
    if (rstd)
        sums = sums * load_column(rstd, at);
    if (folded)
        sums = sums * own_rstd;
    return bias ? sums + load_row(bias, at) : sums;
}

template <int M, int N, int K>
TILE_FN void linear(View x, View w, View y, View, View bias, View, View residual, Const function, View rstd,
                    View folded, float eps) {
    auto own_rstd = rstd_of(folded, eps);
    multiply<M, N, K>(x, w, y, [=](auto sums, auto at) {
        sums = activate(function, finished(sums, rstd, folded, own_rstd, bias, at));
        return residual ? sums + load(residual, at) : sums;
    });
}
TILE_EXPORT(linear, 128, 128, 4096);

template <int M, int N, int K>
TILE_FN void gated_linear(View x, View w, View y, View w_up, View bias, View up_bias, View residual,
                          Const function, View rstd, View folded, float eps) {
    auto own_rstd = rstd_of(folded, eps);
    multiply<M, N, K>(x, both(w, w_up), y, [=](auto gate, auto up, auto at) {
        gate = activate(function, finished(gate, rstd, folded, own_rstd, bias, at)) *
               finished(up, rstd, folded, own_rstd, up_bias, at);
        return residual ? gate + load(residual, at) : gate;
    });
}
TILE_EXPORT(gated_linear, 128, 64, 4096);
