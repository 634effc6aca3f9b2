// Each block updates one tile. Each beta comes as 1 - beta and as its logarithm, which keep their precision
// in f32.
#include <tilegym/tile/tile.h>
using namespace tile;

// 1 - exp(x) for x <= 0. The series takes over where the difference would cancel.
TILE_FN auto one_minus_exp(const auto &x) {
    auto series =
        -x * (1.0f + x * (1.0f / 2 + x * (1.0f / 6 + x * (1.0f / 24 + x * (1.0f / 120 + x * (1.0f / 720))))));
    return select(x > -0.25f, series, 1.0f - exp(x));
}

template <int ROWS, int COLS>
TILE_FN void adamw(View param, View grad, View m_in, View v_in, View param_out, View m_out, View v_out,
                   IndexView step, View lr_scale, float lr, float eps, float weight_decay, float rate1,
                   float log_beta1, float rate2, float log_beta2) {
    auto [i, j] = place<ROWS, COLS>(param);
    auto p = load<ROWS, COLS>(param, i, j), g = load<ROWS, COLS>(grad, i, j);
    auto m = load<ROWS, COLS>(m_in, i, j) * (1.0f - rate1) + g * rate1;
    auto v = load<ROWS, COLS>(v_in, i, j) * (1.0f - rate2) + g * rate2 * g;
    if (lr_scale)
        lr *= element(lr_scale, 0, 0);
    Index count = element(step, 0, 0);
    auto steps = full<1, 1>(count < 1 ? nan_value : float(count));
    auto step_size = lr / one_minus_exp(steps * log_beta1), v_scale = rsqrt(one_minus_exp(steps * log_beta2));
    store(param_out, i, j, p * (1.0f - lr * weight_decay) - m * step_size / (sqrt(v) * v_scale + eps));
    store(m_out, i, j, m);
    store(v_out, i, j, v);
}
TILE_EXPORT(adamw, 1, 512);
