// Each block takes ROWS whole rows of a chunk: one pass for the two softmaxes' sums, one for the loss, and
// one that writes its slopes over the student's logits.
#include "common/exponentials_tile.h"
#include "losses/common/mask_tile.h"
#include "losses/divergence/divergences_tile.h"

template <int ROWS, int COLS>
TILE_FN void chunk_divergences(View student, View teacher, IndexView mask, View losses, View slopes,
                               float sharpness, Const kind, float target_share, float model_share) {
    Index steps = tiles<COLS>(student.cols);
    auto ours = no_exponentials<ROWS>(), theirs = no_exponentials<ROWS>();
    for (Index j = 0; j < steps; ++j) {
        auto s = load<ROWS, COLS>(student, bid(), j, -inf), t = load<ROWS, COLS>(teacher, bid(), j, -inf);
        add_exponentials(ours, scaled(s, sharpness));
        add_exponentials(theirs, scaled(t, sharpness));
    }
    auto our_shift = ours.shift, our_log = log(ours.total), their_shift = theirs.shift,
         their_log = log(theirs.total);
    auto counts = counted_rows<ROWS>(mask, bid());
    auto loss = zeros<ROWS, 1>(), slope_sum = zeros<ROWS, 1>();
    for (int pass = 0; pass < (slopes ? 2 : 1); ++pass) {
        for (Index j = 0; j < steps; ++j) {
            auto s = load<ROWS, COLS>(student, bid(), j, -inf), t = load<ROWS, COLS>(teacher, bid(), j, -inf);
            auto q = chance_of(scaled(s, sharpness) - our_shift - our_log, true);
            auto term = term_of(kind, {target_share, model_share}, q,
                                chance_of(scaled(t, sharpness) - their_shift - their_log, true), true);
            if (pass == 0) {
                loss += row_sum(term.value);
                slope_sum += row_sum(term.slope);
            } else {
                store(slopes, bid(), j, select(counts, (term.slope - q.value * slope_sum) * sharpness, 0.0f));
            }
        }
    }
    store(losses, bid(), 0, select(counts, loss, 0.0f));
}
TILE_EXPORT(chunk_divergences, 8, 128);
