// The primitives that move values between a tile's elements. Each slice is one tile, padded with ones. Its
// result goes to the corner of an output that an earlier launch has filled, so a write past a tile's edge
// shows.
#include "named_tile.h"
#include <tilegym/tile/loops/row_parts.h>
using namespace tile;

TILE_FN auto two_joined_sums(const auto &x) {
    auto first = part_sum(x + 1.0f), second = part_sum(x) * 2.0f;
    join_sums(first, second);
    return first + second;
}
TILE_FN auto joined_maxima(const auto &x) {
    auto top = part_max(x - 20.0f);
    join_maxima(top);
    return top;
}

// A subtile is R x C. Its position comes at run time.
template <int ROWS, int COLS, int R, int C>
TILE_FN void run_shapes(auto in, auto out, auto group, Index which, Index i, Index j) {
    prefetch<ROWS, COLS>(in, i - 1, j); // mostly past the edge
    auto x = load<ROWS, COLS>(in, 0, 0, 1.0f);
    auto piece = load<R, C>(in, 0, 1, 1.0f) + 100.0f;
    auto last_nonzero = [](auto a, auto b) { return select(b != 0, b, a); };
#define WHEN(name, result)                                                                                   \
    if (group == GROUP_OF(IS_##name) && which == IS_##name)                                                  \
    store(out, 0, 0, cast<float>(result))
    WHEN(load, piece);
    WHEN(row_sum, row_sum(x + 1.0f));
    WHEN(row_max, row_max(cast<int>(x) - 20));
    WHEN(row_min, row_min(cast<Index>(x) + 20));
    WHEN(col_sum, col_sum(x + 1.0f));
    WHEN(col_max, col_max(x - 20.0f));
    WHEN(col_min, col_min(cast<int>(x) + 20));
    WHEN(any, (full<1, 1>(2 * any(iota_rows<ROWS>() == ROWS - 1) +
                          any(x + cast<float>(iota_rows<ROWS>() / ROWS) * 99.0f > 9.0f))));
    WHEN(gather_runs, gather_runs<2>(in, iota_rows<ROWS>(), iota_cols<COLS>() ^ Index(2), 1.0f));
    WHEN(load_span, (load_span<ROWS, COLS>(in, 0, 3, COLS - 2, 1.0f)));
    WHEN(row_histogram, row_histogram<8>(2, [=](Index step) { return cast<int>(x) + 3 * int(step); }));
    WHEN(join_sums, two_joined_sums(x));
    WHEN(join_maxima, joined_maxima(x));
    WHEN(transpose, transpose(x));
    WHEN(row_cumsum, row_cumsum(x));
    WHEN(row_cumsum_from_end, row_cumsum_from_end(x));
    WHEN(col_cumsum, col_cumsum(cast<int>(x)));
    WHEN(row_scan, row_scan(cast<Index>(x), last_nonzero));
    WHEN(col_scan, col_scan(x, last_nonzero));
    WHEN(subtile, (subtile<R, C>(x, i, j)));
    WHEN(one_row, (subtile<1, COLS>(x, ROWS - i, 0)));
    WHEN(one_column, (subtile<ROWS, 1>(x, 0, COLS - 2 * j)));
    WHEN(item, (full<1, 1>(item(subtile<1, 1>(x, i, j)))));
    WHEN(with_subtile, with_subtile(x, i, j, piece));
    WHEN(join_rows, join_rows(cast<Index>(piece), cast<Index>(-piece)));
    WHEN(join_cols, join_cols(piece, -piece));
    WHEN(reshape, (reshape<COLS, ROWS>(x)));
    WHEN(swap_neighbours, swap_neighbours(x));
    WHEN(row_argmax, row_argmax(x));
    WHEN(row_top, row_top<4>(x).values);
    WHEN(row_top_indices, row_top<4>(cast<int>(x) << 31).indices); // the least int, and zero
    WHEN(row_sorted, row_sorted(x));
    constexpr int WIDTH = COLS & (COLS - 1) ? 64 : COLS;
    auto shuffled = (iota_cols<WIDTH>() * 37 + iota_rows<ROWS>()) % Index(WIDTH) - 9;
    WHEN(row_sorted_indices, row_sorted(shuffled << Index(31)) >> Index(31));
    auto falling = iota_rows<ROWS>() - iota_cols<WIDTH>();
    WHEN(row_merged, row_merged(falling, falling - 5));
#undef WHEN
    if (group == GROUP_OF(IS_row_sort) && which >= IS_row_sort) {
        auto [sorted, order] = row_sort(x);
        store(out, 0, 0, which == IS_row_sort ? sorted : cast<float>(order));
    }
    if (group == 0 && which == IS_scatter)
        scatter(out, iota_rows<ROWS>() + 1, iota_cols<COLS>(), x);
    if (group == 0 && which == IS_atomic_add)
        atomic_add(out, 0, 1, piece);
}

// The host compiles a kernel for one set of sizes, so each has a name.
#define SHAPES_KERNEL(name, ...)                                                                             \
    template <int ROWS, int COLS, int R, int C>                                                              \
    TILE_FN void name(View in, View out, Const group, Index which, Index i, Index j) {                       \
        run_shapes<ROWS, COLS, R, C>(in, out, group, which, i, j);                                           \
    }                                                                                                        \
    TILE_EXPORT(name, __VA_ARGS__)
SHAPES_KERNEL(tile_tall, 128, 16, 64, 8);
SHAPES_KERNEL(tile_wide, 4, 256, 2, 128);
SHAPES_KERNEL(tile_odd, 33, 70, 11, 10);

template <int ROWS, int COLS> TILE_FN void tile_blank(View out) {
    auto [i, j] = place<ROWS, COLS>(out);
    store(out, i, j, full<ROWS, COLS>(-50.0f));
}
TILE_EXPORT(tile_blank, 8, 64);
