// Each block turns the same tile of up to `group` heads of q, or of k, with angles that it reads once.
#include "attention/rope/turn_tile.h"

template <int ROWS, int COLS>
TILE_FN void turn_heads(auto x_low, auto x_high, auto y_low, auto y_high, const auto &turn, Index first,
                        Index count, Index i, Index j) {
    for (Index s = first; s < first + count; ++s) {
        if (s + 1 < first + count) {
            prefetch<ROWS, COLS>(slice(x_low, s + 1), i, j);
            prefetch<ROWS, COLS>(slice(x_high, s + 1), i, j);
        }
        turn_tile<ROWS, COLS>(x_low, x_high, y_low, y_high, turn, s, i, j);
    }
}

template <int ROWS, int COLS>
TILE_FN void rope_together(View q, View q_high, View q_out, View q_out_high, View k, View k_high, View k_out,
                           View k_out_high, View cosines, View cosines_high, View sines, View sines_high,
                           IndexView sections, IndexView sections_high, Const backward, Index q_heads,
                           Index k_heads, Index group, Index outer, Const tables, float q_factor,
                           float k_factor) {
    auto [i, j] = place<ROWS, COLS>(q);
    unsigned q_groups = unsigned(q_heads + group - 1) / unsigned(group);
    unsigned groups = q_groups + unsigned(k_heads + group - 1) / unsigned(group);
    Index own = unsigned(bid(1)) / groups, which = unsigned(bid(1)) % groups;

    auto turn = turn_of<ROWS, COLS>(cosines, cosines_high, sines, sines_high, sections, sections_high,
                                    {own, outer, int(tables), i, j}, backward);

    bool is_q = which < q_groups;
    Index heads = is_q ? q_heads : k_heads, head = (is_q ? which : which - q_groups) * group;
    Index count = heads - head < group ? heads - head : group;
    float factor = is_q ? q_factor : k_factor;
    turn = {turn.keeps_low * factor, turn.to_low * factor, turn.keeps_high * factor, turn.to_high * factor};
    if (is_q)
        turn_heads<ROWS, COLS>(q, q_high, q_out, q_out_high, turn, own * heads + head, count, i, j);
    else
        turn_heads<ROWS, COLS>(k, k_high, k_out, k_out_high, turn, own * heads + head, count, i, j);
}
TILE_EXPORT(rope_together, 8, 64);

// The columns that are not turned.
template <int ROWS, int COLS> TILE_FN void rope_rest(View x, View y, float factor) {
    auto [i, j] = place<ROWS, COLS>(y);
    store(y, i, j, load<ROWS, COLS>(x, i, j) * factor);
}
TILE_EXPORT(rope_rest, 1, 512);
