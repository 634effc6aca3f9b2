// Each block turns COLS columns of all the heads of one token. A token is a slice, and its heads are rows.
#include "attention/rope/turn_tile.h"

template <int ROWS, int COLS>
TILE_FN void rope_by_token(View q, View q_high, View q_out, View q_out_high, View k, View k_high, View k_out,
                           View k_out_high, View cosines, View cosines_high, View sines, View sines_high,
                           IndexView sections, IndexView sections_high, Const backward, Const tables,
                           Index tokens) {
    auto turn = turn_of<1, COLS>(cosines, cosines_high, sines, sines_high, sections, sections_high,
                                 {bid(1), tokens, int(tables), 0, bid()}, backward);
    for (Index i = 0; i < tiles<ROWS>(q.rows); ++i)
        turn_tile<ROWS, COLS>(q, q_high, q_out, q_out_high, turn, bid(1), i, bid());
    for (Index i = 0; i < tiles<ROWS>(k.rows); ++i)
        turn_tile<ROWS, COLS>(k, k_high, k_out, k_out_high, turn, bid(1), i, bid());
}
TILE_EXPORT(rope_by_token, 8, 64);
