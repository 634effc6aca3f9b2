// A slice is one token, and its rows are the heads. The plan splits each operand into its low and high
// halves. A block takes one tile of q, of k and of v; or, if they go `apart`, of only one, since a lone
// token's time is all latency.
#include <tilegym/tile/tile.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void rope_append(View q_low, View q_high, View q_out_low, View q_out_high, View k_low, View k_high,
                         View keys_low, View keys_high, View v_low, View v_high, View values_low,
                         View values_high, View cosines, View sines, IndexView lengths, IndexView page_table,
                         Index tokens, Index pages, Index page_size, View k_scale, View v_scale,
                         Const apart) {
    constexpr int KV_ROWS = ROWS / 2;
    unsigned parts = apart ? 3 : 1, part = unsigned(bid()) % parts, number = unsigned(bid()) / parts;
    auto across = unsigned(tiles<COLS>(cosines.cols));
    Index i = number / across, j = number % across, room = cosines.rows;
    Index sequence = unsigned(bid(1)) / unsigned(tokens), from_end = (sequence + 1) * tokens - bid(1);
    Index length = element(lengths, 0, sequence);

    auto move = [=](bool takes_q, bool takes_k, bool takes_v) {
        auto q0 = load<ROWS, COLS>(q_low, i, j), q1 = load<ROWS, COLS>(q_high, i, j);
        auto k0 = load<KV_ROWS, COLS>(k_low, i, j), k1 = load<KV_ROWS, COLS>(k_high, i, j);
        auto v0 = load<KV_ROWS, COLS>(v_low, i, j), v1 = load<KV_ROWS, COLS>(v_high, i, j);

        bool fits = length >= from_end && length < room + from_end;
        Index position = fits ? length - from_end : 0, slot = sequence * room + position;
        auto cosine = load<1, COLS>(cosines, position, j), sine = load<1, COLS>(sines, position, j);
        if (page_table) {
            Index entry = page_size > 0 ? position / page_size : page_table.cols;
            Index page = fits && entry < page_table.cols ? element(page_table, sequence, entry) : -1;
            fits = page >= 0 && page < pages;
            slot = fits ? (page - entry) * page_size + position : 0;
        }
        cosine = cosine * (fits ? 1.0f : nan_value);
        auto append = [=](auto low, auto high, const auto &first, const auto &second, auto scales) {
            auto factor = scales ? 1.0f / load<KV_ROWS, 1>(scales, i, 0) : full<KV_ROWS, 1>(1.0f);
            store(slice(low, slot), i, j, first * factor);
            store(slice(high, slot), i, j, second * factor);
        };
        if (takes_q) {
            store(q_out_low, i, j, q0 * cosine - q1 * sine);
            store(q_out_high, i, j, q1 * cosine + q0 * sine);
        }
        if (takes_k && fits)
            append(keys_low, keys_high, k0 * cosine - k1 * sine, k1 * cosine + k0 * sine, k_scale);
        if (takes_v && fits)
            append(values_low, values_high, v0, v1, v_scale);
    };
    if (!apart)
        move(true, true, true);
    else if (part == 0)
        move(true, false, false);
    else if (part == 1)
        move(false, true, false);
    else
        move(false, false, true);
}
TILE_EXPORT(rope_append, 8, 64);
