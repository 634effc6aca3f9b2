// Each block takes ROWS whole rows. Nothing is sorted: bisection finds the lowest score in the nucleus, and
// of those that reach it, the greatest after adding Gumbel noise is a fair draw.
#include "common/random_tile.h"
using namespace tile;

// An exponentially distributed time. The shortest decide the draw, and 1 - u would round them away.
TILE_FN auto arrival_time(const auto &bits) {
    auto u = (cast<float>(bits) + 0.5f) * 0x1p-32f;
    auto series = u * (1.0f + u * (0.5f + u * (1.0f / 3 + u * 0.25f)));
    return select(u < 0x1p-5f, series, -log(max(1.0f - u, 0x1p-33f)));
}

template <int ROWS, int COLS>
TILE_FN void sample(View in, IndexView out, IndexView offset, float temperature, float top_p, Index seed) {
    constexpr float NEGLIGIBLE = -32;
    constexpr int HALVINGS = 24;
    auto x = sweep<ROWS, COLS>(in, -inf);
    auto top = full<ROWS, 1>(-inf);
    for (Index j = 0; j < x.tiles; ++j)
        top = max(top, row_max(x.at(j)));
    float sharpness = 1.0f / temperature;
    auto scores = [=](Index j) {
        auto part = max(x.at(j), -inf);
        return select(cols_within<COLS>(in, j), select(part == top, 0.0f, (part - top) * sharpness), -inf);
    };
    auto mass_from = [=](const auto &level) {
        auto mass = zeros<ROWS, COLS>();
        for (Index j = 0; j < x.tiles; ++j) {
            auto score = scores(j);
            mass = mass + select(score >= level, exp(score), 0.0f);
        }
        return row_sum(mass);
    };

    auto lowest = full<ROWS, 1>(NEGLIGIBLE);
    if (top_p < 1 && temperature > 0) {
        // Halving the root resolves the scores near 0, where a high temperature crowds them.
        auto enough = mass_from(lowest) * top_p;
        auto root = full<ROWS, 1>(1.0f);
        float step = 1;
        for (int halving = 0; halving < HALVINGS; ++halving) {
            step = step / 2;
            auto less = root - step;
            root = select(mass_from(less * less * NEGLIGIBLE) >= enough, less, root);
        }
        lowest = root * root * NEGLIGIBLE;
    }

    Index first = 0;
    if (offset)
        first = element(offset, 0, 0);
    auto row_start = (row_indices<ROWS>(bid()) + bid(1) * in.rows) * in.cols;
    auto best = full<ROWS, 1>(-inf);
    auto index = full<ROWS, 1>(Index(0));
    for (Index j = 0; j < x.tiles; ++j) {
        auto score = scores(j);
        auto number = row_start + col_indices<COLS>(j);
        auto bits = random_bits((number >> 1) + first, (cast<unsigned>(number) & 1u) == 1u, seed);
        auto noise = -log(arrival_time(bits));
        auto keys = select(score >= lowest, score + noise, -inf);
        if (temperature == 0) { // as argmax: NaN ranks first, then the maximum
            auto part = x.at(j);
            keys = select(part != part, 1.0f, select(part == top, 0.0f, full<ROWS, COLS>(-inf)));
        }
        auto greatest = row_max(keys);
        auto col = row_min(select(keys == greatest, cast<int>(iota_cols<COLS>()), COLS));
        index = select(greatest > best, cast<Index>(col) + j * COLS, index);
        best = max(best, greatest);
    }
    if (temperature > 0)
        index = select(top == -inf, Index(-1), index);
    store(out, bid(), 0, index);
}
TILE_EXPORT(sample, 1, 512);
