// Primitives that move a tile's elements to other places, and so perhaps to other threads.
#pragma once
#include <tilegym/tile/cuda/exchange.h>
#include <tilegym/tile/cuda/verdict.h>

namespace tile {

// Where this thread's element (r, c) lies in a buffer: by a function of its row and column, or by strides.
// Those show the compiler that a thread's addresses differ by constants.
struct CellStrides {
    int row, col;
};
template <int ROWS, int COLS, class F> TILE_FN auto cell_of(F where, int r, int c) {
    if constexpr (same<F, CellStrides>)
        return Index(first_row<ROWS>() * where.row + first_col<COLS>() * where.col) +
               (row_step(r) * where.row + col_step(c) * where.col);
    else
        return where(first_row<ROWS>() + row_step(r), first_col<COLS>() + col_step(c));
}

// Through a buffer of CELLS elements: the tile's go where `to` says, and the result's come from where `from`
// does. If the result is the smaller tile, `to` gives -1 for what it lacks. Large tiles take several turns.
template <int ROWS, int COLS, int CELLS, int MOST_BYTES = MOST_EXCHANGE_BYTES, class T, int R, int C,
          class To, class From>
TILE_FN Tile<T, ROWS, COLS> through_shared(const Tile<T, R, C> &tile, To to, From from) {
    constexpr int ROOM = smaller(CELLS, int(MOST_BYTES / sizeof(T)));
    constexpr bool ALL_FIT = ROOM == CELLS && ROWS * COLS >= R * C;
    Tile<T, ROWS, COLS> result = {};
    if (is_producer())
        return result;
    T *cells = buffer_for<T, ROOM, (ROW_CLUSTER > 1)>();
#pragma unroll 1
    for (int first = 0; first < CELLS; first += ROOM) {
        begin_exchange();
#pragma unroll 1
        for (int rank = 0; rank < ROW_CLUSTER; ++rank) {
            T *theirs = in_block(cells, rank);
            for_held<R, C>([&](int r, int c) {
                auto cell = cell_of<R, C>(to, r, c) - first;
                if (owns<R, C>(r, c) && (ALL_FIT || unsigned(cell) < ROOM))
                    theirs[cell] = tile.held[r][c];
            });
        }
        publish_exchange();
        for_held<ROWS, COLS>([&](int r, int c) {
            auto cell = cell_of<ROWS, COLS>(from, r, c) - first;
            bool is_here = has_row<ROWS>(r) && has_col<COLS>(c) && (ROOM == CELLS || unsigned(cell) < ROOM);
            T value = cells[is_here ? cell : 0];
            result.held[r][c] = ROOM == CELLS || is_here ? value : result.held[r][c];
        });
        end_exchange();
    }
    return result;
}

template <int MOST_BYTES = MOST_EXCHANGE_BYTES, class T, int ROWS, int COLS>
TILE_FN Tile<T, COLS, ROWS> transpose(const Tile<T, ROWS, COLS> &tile) {
    constexpr int PITCH = COLS | 1; // an odd one spreads a column over the banks
    return through_shared<COLS, ROWS, ROWS * PITCH, MOST_BYTES>(tile, CellStrides{PITCH, 1},
                                                                CellStrides{1, PITCH});
}

template <int ROWS, int COLS, class T, int R, int C>
TILE_FN Tile<T, ROWS, COLS> reshape(const Tile<T, R, C> &tile) {
    static_assert(ROWS * COLS == R * C, "reshape keeps the number of elements");
    if constexpr (ROWS == R)
        return tile;
    else
        return through_shared<ROWS, COLS, R * C>(tile, CellStrides{C, 1}, CellStrides{COLS, 1});
}

namespace detail {

// get(first + n * STEP), of COUNT values. Registers need constant indices, so it tries each that `n` may
// give. All but one fold away if `n` is a constant.
template <int COUNT, int STEP, class T, class Get> TILE_FN T stepped(int first, int n, Get get) {
    if constexpr (STEP == 0) {
        return get(smaller(first, COUNT - 1));
    } else {
        T value = {};
        TILE_UNROLL for (int from = first % STEP; from < COUNT; from += STEP) {
            value = n == (from - first) / STEP ? get(from) : value;
        }
        return value;
    }
}

template <int ROWS, int COLS, int DOWN, int ACROSS, class T, int R, int C>
TILE_FN Tile<T, ROWS, COLS> shifted_in_registers(const Tile<T, R, C> &tile, int i, int j) {
    constexpr int ROW_STEP = R == 1 ? 0 : DOWN / THREAD_ROWS, COL_STEP = C == 1 ? 0 : ACROSS / THREAD_COLS;
    Tile<T, ROWS, COLS> result;
    for_held<ROWS, COLS>([&](int r, int c) {
        result.held[r][c] = stepped<Tile<T, R, C>::HELD_COLS, COL_STEP, T>(c, j, [&](int col) {
            return stepped<Tile<T, R, C>::HELD_ROWS, ROW_STEP, T>(
                r, i, [&](int row) { return tile.held[row][col]; });
        });
    });
    return result;
}

template <class T, int ROWS, int COLS>
TILE_FN Tile<T, ROWS, 1> column_by_shuffle(const Tile<T, ROWS, COLS> &tile, int col) {
    Tile<T, ROWS, 1> result = {};
    if (is_producer())
        return result;
    int held = col / MAP_COLS * RUN + col % RUN;
    for_held<ROWS, COLS>(
        [&](int r, int c) { result.held[r][0] = c == held ? tile.held[r][c] : result.held[r][0]; });
    return each([=](T x) { return T(__shfl_sync(ALL_LANES, x, col / RUN % ROW_LANES, ROW_LANES)); }, result);
}

// Element (row, col) is the tile's (row + i * DOWN, col + j * ACROSS), or any value if it has none there. A
// shift by whole repeats of the thread map leaves each element in its thread.
template <int ROWS, int COLS, int DOWN, int ACROSS, class T, int R, int C>
TILE_FN Tile<T, ROWS, COLS> shifted(const Tile<T, R, C> &tile, int i, int j) {
    constexpr bool ROWS_STAY = R == 1 || MAP_ROWS == 1 || (ROWS > 1 && DOWN % MAP_ROWS == 0);
    constexpr bool COLS_STAY = C == 1 || (COLS > 1 && ACROSS % MAP_COLS == 0);
    int top = i * DOWN, left = j * ACROSS;
    if constexpr (ROWS_STAY && COLS_STAY) {
        return shifted_in_registers<ROWS, COLS, DOWN, ACROSS>(tile, i, j);
    } else if constexpr (ROWS_STAY && COLS == 1 && ROW_WARPS == 1) {
        return column_by_shuffle(shifted_in_registers<ROWS, C, DOWN, 0>(tile, i, 0), left);
    } else if constexpr (ROWS * COLS < R * C) { // the buffer has the size of the smaller tile
        auto to = [=](int row, int col) {
            return unsigned(row - top) < ROWS && unsigned(col - left) < COLS
                       ? (row - top) * (COLS | 1) + col - left
                       : -1;
        };
        return through_shared<ROWS, COLS, ROWS *(COLS | 1)>(tile, to, CellStrides{COLS | 1, 1});
    } else {
        auto from = [=](int row, int col) {
            return unsigned(row + top) < R && unsigned(col + left) < C ? (row + top) * (C | 1) + col + left
                                                                       : 0;
        };
        return through_shared<ROWS, COLS, R *(C | 1)>(tile, CellStrides{C | 1, 1}, from);
    }
}

// Column c takes the element of column c ^ GAP. The tile's width is a power of two.
template <int GAP, class T, int ROWS, int COLS>
TILE_FN Tile<T, ROWS, COLS> partners(const Tile<T, ROWS, COLS> &tile) {
    Tile<T, ROWS, COLS> result = {};
    if constexpr (GAP < RUN || GAP % MAP_COLS == 0) {
        for_held<ROWS, COLS>([&](int r, int c) {
            result.held[r][c] = tile.held[r][c ^ (GAP < RUN ? GAP : GAP / THREAD_COLS)];
        });
    } else if constexpr (GAP < RUN * ROW_LANES) {
        if (!is_producer())
            result = each([](T x) { return __shfl_xor_sync(ALL_LANES, x, GAP / RUN); }, tile);
    } else {
        result = through_shared<ROWS, COLS, ROWS * COLS>(
            tile, CellStrides{COLS, 1}, [](int row, int col) { return row * COLS + (col ^ GAP); });
    }
    return result;
}

// An axis with room for one subtile has only position 0, so there the subtile needs no shift.
TILE_FN constexpr int stride_of(int part, int whole) { return whole / part > 1 ? part : 0; }

} // namespace detail

template <int ROWS, int COLS, class T, int R, int C>
TILE_FN Tile<T, ROWS, COLS> subtile(const Tile<T, R, C> &tile, Index i, Index j) {
    static_assert(ROWS <= R && COLS <= C, "a subtile cannot be larger than its tile");
    return detail::shifted<ROWS, COLS, detail::stride_of(ROWS, R), detail::stride_of(COLS, C)>(tile, int(i),
                                                                                               int(j));
}

template <class T, int R, int C, int ROWS, int COLS>
TILE_FN Tile<T, R, C> with_subtile(Tile<T, R, C> tile, Index i, Index j, const Tile<T, ROWS, COLS> &piece) {
    static_assert(ROWS <= R && COLS <= C, "a subtile cannot be larger than its tile");
    auto moved = detail::shifted<R, C, detail::stride_of(ROWS, R), detail::stride_of(COLS, C)>(piece, -int(i),
                                                                                               -int(j));
    for_held<R, C>([&](int r, int c) {
        bool within = (ROWS == R || unsigned(first_row<R>() + row_step(r) - int(i) * ROWS) < ROWS) &&
                      (COLS == C || unsigned(first_col<C>() + col_step(c) - int(j) * COLS) < COLS);
        tile.held[r][c] = within ? moved.held[r][c] : tile.held[r][c];
    });
    return tile;
}

template <class T, int ROWS, int LEFT, int RIGHT>
TILE_FN auto join_cols(const Tile<T, ROWS, LEFT> &left, const Tile<T, ROWS, RIGHT> &right) {
    constexpr int COLS = LEFT + RIGHT;
    return select(cast<int>(iota_cols<COLS>()) < LEFT, detail::shifted<ROWS, COLS, 0, 0>(left, 0, 0),
                  detail::shifted<ROWS, COLS, 0, LEFT>(right, 0, -1));
}
template <class T, int UPPER, int LOWER, int COLS>
TILE_FN auto join_rows(const Tile<T, UPPER, COLS> &upper, const Tile<T, LOWER, COLS> &lower) {
    constexpr int ROWS = UPPER + LOWER;
    return select(cast<int>(iota_rows<ROWS>()) < UPPER, detail::shifted<ROWS, COLS, 0, 0>(upper, 0, 0),
                  detail::shifted<ROWS, COLS, UPPER, 0>(lower, -1, 0));
}

// Every thread holds a copy, so all take the same branch on it.
template <class T, int ROWS, int COLS> TILE_FN T item(const Tile<T, ROWS, COLS> &tile) {
    static_assert(ROWS * COLS == 1,
                  "item takes a 1 x 1 tile: reduce this one, or take a subtile<1, 1> of it");
    return inner::agreed(tile.held[0][0]);
}

} // namespace tile
