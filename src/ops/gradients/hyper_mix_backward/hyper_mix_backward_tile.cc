// Each block goes along ROWS rows of one token's grad, for four of its streams. The first four take the
// branch too. A block gets dx and dbranch only if its rows are all the rows.
#include <tilegym/tile/loops/row_parts.h>
using namespace tile;

template <int ROWS, int COLS>
TILE_FN void hyper_mix_backward(View grad, View x, View mix, View branch, View post, View dx, View dmix,
                                View dbranch, View dpost) {
    auto down = unsigned(tiles<ROWS>(grad.rows));
    Index i = unsigned(bid()) % down, first = 4 * (unsigned(bid()) / down);
    auto for_post = zeros<ROWS, 1>(), for_a = for_post, for_b = for_post, for_c = for_post, for_d = for_post;
    auto of_branch = post ? load<ROWS, 1>(post, 0, 0) : for_post, of_a = load<ROWS, 1>(mix, 0, first),
         of_b = load<ROWS, 1>(mix, 0, first + 1), of_c = load<ROWS, 1>(mix, 0, first + 2),
         of_d = load<ROWS, 1>(mix, 0, first + 3);
    for (Index j = 0; j < tiles<COLS>(grad.cols); ++j) {
        auto g = load<ROWS, COLS>(grad, i, j);
        // The large loads come before any store, so that they can all be under way at once.
        if (dpost)
            for_post += part_sum(g * load<1, COLS>(branch, 0, j));
        if (dmix) {
            for_a += part_sum(g * load<1, COLS>(x, first, j));
            for_b += part_sum(g * load<1, COLS>(x, first + 1, j));
            for_c += part_sum(g * load<1, COLS>(x, first + 2, j));
            for_d += part_sum(g * load<1, COLS>(x, first + 3, j));
        }
        if (dbranch && first == 0)
            store(dbranch, 0, j, col_sum(g * of_branch));
        if (dx) {
            store(dx, first, j, col_sum(g * of_a));
            store(dx, first + 1, j, col_sum(g * of_b));
            store(dx, first + 2, j, col_sum(g * of_c));
            store(dx, first + 3, j, col_sum(g * of_d));
        }
    }
    join_sums(for_post, for_a, for_b, for_c, for_d);
    if (dmix) {
        store(dmix, i, first, for_a);
        store(dmix, i, first + 1, for_b);
        store(dmix, i, first + 2, for_c);
        store(dmix, i, first + 3, for_d);
    }
    if (dpost && first == 0)
        store(dpost, i, 0, for_post);
}
TILE_EXPORT(hyper_mix_backward, 4, 256);
