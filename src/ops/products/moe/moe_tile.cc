// The kernels that take tokens to their experts' rows, and back.
//
// Routing is a stable counting sort of the pairs (token, choice) by expert, with no atomics and no scan. The
// pairs are cut into chunks, each `chunk_tiles` tiles of one choice's tokens, and below[e, c] counts the ids
// in chunk c that are less than e. Ahead of a pair with id e come below[e + 1, c] pairs from each earlier
// chunk, below[e, c] from its own and each later one, and the earlier pairs of its own chunk that have the
// same id.
#include <tilegym/tile/tile.h>
using namespace tile;

constexpr Index SKIPPED = -1, OUT_OF_RANGE = -2; // the places of pairs that have no row

// Each block counts one chunk for ROWS experts. `turned` is the ids' transpose.
template <int ROWS, int COLS> TILE_FN void moe_count(IndexView turned, IndexView below, Index chunk_tiles) {
    auto [i, chunk] = place<ROWS, 1>(below);
    Index per_choice = below.cols / turned.rows, choice = chunk / per_choice,
          first = chunk % per_choice * chunk_tiles;
    Index end =
        first + chunk_tiles < tiles<COLS>(turned.cols) ? first + chunk_tiles : tiles<COLS>(turned.cols);
    auto experts = row_indices<ROWS>(i);
    auto count = full<ROWS, COLS>(0);
    for (Index j = first; j < end; ++j) {
        auto ids = load<1, COLS>(turned, choice, j, -1);
        count = count + cast<int>((ids >= Index(0)) & (ids < experts));
    }
    store(below, i, chunk, cast<Index>(row_sum(count)));
}
TILE_EXPORT(moe_count, 16, 16);

// For each expert e, the sum over the chunks of below[e + 1] before `chunk`, and of below[e] from there on.
template <int ROWS, int COLS, class Below, class Experts>
TILE_FN auto pairs_ahead(const Below &below, const Experts &experts, Index chunk) {
    auto sum = full<ROWS, COLS>(Index(0));
    for (Index j = 0; j < tiles<COLS>(below.cols); ++j) {
        auto chunks = col_indices<COLS>(j);
        sum = sum + gather(below, experts + cast<Index>(chunks < chunk), chunks);
    }
    return row_sum(sum);
}

// Each block finds the places of one choice of ROWS tokens. The last blocks find
// where the experts' rows end.
template <int ROWS, int COLS>
TILE_FN void moe_place(IndexView ids, IndexView turned, IndexView below, IndexView places, IndexView ends,
                       Index chunk_tiles) {
    static_assert(ROWS == COLS, "tokens are cut alike as rows and as columns");
    Index pair_blocks = tiles<ROWS>(ids.rows) * ids.cols;
    if (bid() >= pair_blocks) {
        Index i = bid() - pair_blocks;
        store(ends, i, 0, pairs_ahead<ROWS, COLS>(below, row_indices<ROWS>(i), below.cols));
        return;
    }
    auto [i, choice] = place<ROWS, 1>(ids);
    auto id = load<ROWS, 1>(ids, i, choice), tokens = row_indices<ROWS>(i);
    auto in_range = (id >= Index(0)) & (id < ends.rows);
    auto same = full<ROWS, COLS>(0);
    for (Index j = i - i % chunk_tiles; j <= i; ++j)
        same = same + cast<int>((load<1, COLS>(turned, choice, j) == id) & (col_indices<COLS>(j) < tokens));
    Index chunk = choice * (below.cols / ids.cols) + i / chunk_tiles;
    auto ahead =
        pairs_ahead<ROWS, COLS>(below, select(in_range, id, Index(0)), chunk) + cast<Index>(row_sum(same));
    store(places, i, choice, select(in_range, ahead, select(id == SKIPPED, id, OUT_OF_RANGE)));
}
TILE_EXPORT(moe_place, 16, 16);

// Each block copies part of a token's row to each of the token's places.
template <int ROWS, int COLS> TILE_FN void moe_spread(View x, View sorted, IndexView places) {
    static_assert(ROWS == 1, "each token has places of its own");
    auto [token, j] = place<ROWS, COLS>(x);
    auto part = load<ROWS, COLS>(x, token, j);
    for (Index choice = 0; choice < places.cols; ++choice) {
        Index row = element(places, token, choice);
        if (row >= 0)
            store(sorted, row, j, part);
    }
}
TILE_EXPORT(moe_spread, 1, 512);

// Each block makes part of a token's row of y, adding its experts' results in the order of its choices.
template <int ROWS, int COLS> TILE_FN void moe_combine(View y, View results, IndexView places, View weights) {
    static_assert(ROWS == 1, "each token has places of its own");
    auto [token, j] = place<ROWS, COLS>(y);
    auto sum = zeros<ROWS, COLS>();
    for (Index choice = 0; choice < places.cols; ++choice) {
        Index row = element(places, token, choice);
        float weight = weights ? element(weights, token, choice) : 1.0f;
        auto result = load<ROWS, COLS>(results, row < 0 ? 0 : row, j);
        sum = row == SKIPPED ? sum : sum + result * (row < 0 ? nan_value : weight);
    }
    store(y, token, j, sum);
}
TILE_EXPORT(moe_combine, 1, 512);
