// Tiles in shared memory, laid out as both Hopper's copy engine and its tensor cores want them.
//
// A tile is cut across its contiguous axis into panels 128 bytes wide. A panel is a stack of lines, and the
// eight 16-byte chunks of line n are permuted by XOR with n % 8, so that eight lines share no bank.
#pragma once
#include <tilegym/tile/cuda/values.h>
#include <tilegym/tile/cuda/views.h>

namespace tile {

constexpr int LINE_BYTES = 128;

// The permutation repeats every 1024 bytes, so tiles start at multiples of that.
TILE_FN char *dynamic_shared() {
    extern __shared__ __align__(1024) char memory[];
    return memory;
}

template <class T, int ROWS_, int COLS_, bool ROW_MAJOR_> struct SharedTile {
    using Element = T;
    static constexpr int ROWS = ROWS_, COLS = COLS_;
    static constexpr bool ROW_MAJOR = ROW_MAJOR_;
    static constexpr int LINES = ROW_MAJOR ? ROWS : COLS, WIDTH = ROW_MAJOR ? COLS : ROWS;
    static constexpr int PANEL_WIDTH = LINE_BYTES / sizeof(T), PANELS = WIDTH / PANEL_WIDTH;
    static constexpr int PANEL_BYTES = LINES * LINE_BYTES, BYTES = PANELS * PANEL_BYTES;
    static_assert(WIDTH % PANEL_WIDTH == 0 && LINES % 8 == 0,
                  "a staged tile needs a multiple of 128 bytes along its contiguous axis, and of 8 across");

    char *base;

    static TILE_FN unsigned unpermuted_offset(unsigned line, unsigned along) {
        return along / PANEL_WIDTH * PANEL_BYTES + line * LINE_BYTES + along % PANEL_WIDTH * sizeof(T);
    }
    TILE_FN T *in_line(unsigned line, unsigned along) const {
        return reinterpret_cast<T *>(base + (unpermuted_offset(line, along) ^ line % 8 * 16));
    }
    TILE_FN T *at(int row, int col) const { return ROW_MAJOR ? in_line(row, col) : in_line(col, row); }
    TILE_FN SharedTile<T, COLS, ROWS, !ROW_MAJOR> transposed() const { return {base}; }
};

// Where tiles of a view are staged. They keep the view's order, so that the copy is a plain one.
template <class V, int ROWS, int COLS>
using StageOf = SharedTile<typename V::Element, ROWS, COLS, V::ORDER != Order::cols>;

// Copies tile (i, j) with all the block's threads, padding it with zeros. Aligned views go by cp.async.
template <class S, class V> TILE_FN void copy_with_threads(const S &stage, const V &view, Index i, Index j) {
    using T = typename S::Element;
    constexpr int CHUNK = V::ALIGNED ? 16 / sizeof(T) : 1, PER_LINE = S::WIDTH / CHUNK;
    constexpr int COUNT = S::LINES * PER_LINE, ROUNDS = (COUNT + THREADS - 1) / THREADS;
    Index top = i * S::ROWS, left = j * S::COLS;
    const T *corner = view.at(top, left);
    int rows = tile_extent(view.rows, top, S::ROWS), cols = tile_extent(view.cols, left, S::COLS);
    auto copy = [&](int round) {
        int index = round * THREADS + threadIdx.x, line = index / PER_LINE, along = index % PER_LINE * CHUNK;
        if (COUNT % THREADS != 0 && index >= COUNT)
            return;
        int row = S::ROW_MAJOR ? line : along, col = S::ROW_MAJOR ? along : line;
        bool inside = row < rows && col < cols;
        const T *from = corner + row * view.row_stride + col * view.col_stride;
        if constexpr (V::ALIGNED) {
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                         :
                         : "r"(shared_address(stage.in_line(line, along))), "l"(inside ? from : view.data),
                           "r"(inside ? 16 : 0)
                         : "memory");
        } else {
            *stage.in_line(line, along) = inside ? *from : T{};
        }
    };
    if constexpr (V::ALIGNED) {
        TILE_UNROLL for (int round = 0; round < ROUNDS; ++round) copy(round);
    } else {
#pragma unroll 4
        for (int round = 0; round < ROUNDS; ++round)
            copy(round);
    }
}

} // namespace tile
