// Tiles as values, and the one loop that every elementwise operation runs.
#pragma once

#include <tilegym/tile/host/runtime.h>
#include <tilegym/tile/traits.h>

// Always inlined, so that two kernel files may each have a helper of one name, as they may on a GPU.
#define TILE_FN inline __attribute__((always_inline))

// Clang checks for overlap by itself, where GCC at -O2 would give up on the loop.
#if defined(__clang__)
#define TILE_HOST_VECTOR_LOOP
#else
#define TILE_HOST_VECTOR_LOOP _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif

namespace tile {

using Index = int64_t;

inline constexpr float inf = __builtin_inff();
inline constexpr float nan_value = __builtin_nanf("");

namespace host {

[[gnu::visibility("hidden")]] inline thread_local tg_host_block *block;

using tile::AnyTile, tile::Either, tile::same;

// A mask is as wide as the floats that it selects, so that their vectors line up.
template <class T> using Cell = Either<same<T, bool>, int, T>;

template <class... Rest> constexpr int largest(int first, Rest... rest) {
    ((first = rest > first ? rest : first), ...);
    return first;
}

} // namespace host

// Only the live part is stored: see tg_host_tile. Widening that changes the members, but not the value.
template <class T, int ROWS, int COLS> struct Tile {
    static_assert(ROWS > 0 && COLS > 0, "a tile needs at least one row and one column");
    using Cell = host::Cell<T>;

    static constexpr int STEP = COLS % TG_HOST_COL_STEP ? COLS : TG_HOST_COL_STEP;

    alignas(ROWS *COLS >= 16 ? 64 : alignof(Cell)) mutable Cell cells[ROWS * COLS];
    mutable tg_host_tile layout = {cells, ROWS, COLS, sizeof(Cell), 1, STEP};

    Tile() {} // NOLINT: filling the cells would cost as much as most operations
    Tile(const Tile &other) { *this = other; }
    Tile &operator=(const Tile &other) { // NOLINT(cert-oop54-cpp): memmove allows it
        set_live(other.height(), other.width());
        if constexpr (ROWS * COLS <= 16)
            __builtin_memmove(cells, other.cells, sizeof cells);
        else
            __builtin_memmove(cells, other.cells, sizeof(Cell) * unsigned(height() * width()));
        return *this;
    }

    template <class U = T> explicit operator bool() const {
        static_assert(sizeof(U) == 0, TILE_IS_NO_CONDITION);
        return false;
    }

    int height() const { return ROWS == 1 ? 1 : layout.live_rows; }
    int width() const { return COLS == STEP ? COLS : layout.live_cols; }
    void set_live(int rows, int cols) {
        layout.live_rows = rows;
        layout.live_cols = cols;
    }
    void widen(int cols) const {
        if (COLS > STEP && width() < cols)
            tg_host_widen(&layout, cols);
    }
    T at(int index, int col) const { return T(row(index)[col < width() ? col : width() - 1]); }
    const Cell *row(int index) const {
        return cells + Index(index < height() ? index : height() - 1) * width();
    }
};

template <class T, int R, int C> struct Shape<Tile<T, R, C>> : TileShape<T, R, C> {};

namespace host {

// An operand as a tile of T: itself, or a scalar as 1 x 1.
template <class T, class X> TILE_FN decltype(auto) as_tile(const X &operand) {
    if constexpr (AnyTile<X>) {
        static_assert(same<T, ElementOf<X>>, "these tiles need one element type: cast one of them");
        return operand;
    } else {
        static_assert(same<T, float> || !(same<X, float> || same<X, double>),
                      "a float meets a tile of integers: cast one of them");
        Tile<T, 1, 1> scalar;
        scalar.cells[0] = T(operand);
        return scalar;
    }
}

// One row of an operand, at any width. A single column is read once, outside the loop.
template <class T, int COLS> struct Row {
    const Cell<T> *cells;
    TILE_FN explicit Row(const Cell<T> *first) : cells(first) {}
    TILE_FN Cell<T> operator[](int col) const { return cells[col]; }
};
template <class T> struct Row<T, 1> {
    Cell<T> cell;
    TILE_FN explicit Row(const Cell<T> *first) : cell(*first) {}
    TILE_FN Cell<T> operator[](int) const { return cell; }
};

template <class Op, int STEP, class Out, class... In> TILE_FN void map_row(int width, Out *out, In... in) {
    const int end = width / STEP * STEP; // the same number, but the compiler sees that no remainder is left
    TILE_HOST_VECTOR_LOOP
    for (int col = 0; col < end; ++col)
        out[col] = Out(Op::of(in[col]...));
}

template <class Op> struct Map {
    template <class Out, class... In> static TILE_FN void run(Out &out, const In &...in) {
        const int height = largest(in.height()...), width = largest(Out::STEP, in.width()...);
        out.set_live(height, width);
        (in.widen(width), ...);
        for (int row = 0; row < height; ++row)
            map_row<Op, Out::STEP>(width, out.cells + Index(row) * width,
                                   Row<ElementOf<In>, Shape<In>::COLS>(in.row(row))...);
    }
};

// A loop is compiled for each instruction set, out of line. The kernel around it is compiled once.
template <class Loop, class... Args> [[gnu::noinline]] void run_portable(Args &...args) {
    Loop::run(args...);
}
#if defined(__x86_64__)
template <class Loop, class... Args> [[gnu::noinline, gnu::target("avx2")]] void run_avx2(Args &...args) {
    Loop::run(args...);
}
#endif

template <class Loop, int COLS, class... Args> TILE_FN void run_loop(Args &...args) {
#if defined(__x86_64__)
    if constexpr (COLS >= 8)
        if (block->has_avx2)
            return run_avx2<Loop>(args...);
#endif
    run_portable<Loop>(args...);
}

// The tile of Op::of(cells...), with axes of extent 1 broadcast.
template <class Op, class T, class... In> auto map(const In &...in) {
    constexpr int ROWS = largest(Shape<In>::ROWS...), COLS = largest(Shape<In>::COLS...);
    static_assert(((Shape<In>::ROWS == ROWS || Shape<In>::ROWS == 1) && ...) &&
                      ((Shape<In>::COLS == COLS || Shape<In>::COLS == 1) && ...),
                  "these tiles do not broadcast: each extent must match, or be 1");
    Tile<T, ROWS, COLS> out;
    if constexpr (ROWS * COLS == 1)
        Map<Op>::run(out, in...);
    else
        run_loop<Map<Op>, COLS>(out, in...);
    return out;
}

struct Identity {
    template <class T> static TILE_FN T of(T value) { return value; }
};

template <int ROWS, int COLS, class X> Tile<ElementOf<X>, ROWS, COLS> broadcast(const X &tile) {
    Tile<ElementOf<X>, ROWS, COLS> out;
    run_loop<Map<Identity>, COLS>(out, tile);
    return out;
}

template <int ROWS, int COLS> Tile<Index, ROWS, COLS> count_up() {
    Tile<Index, ROWS, COLS> out;
    out.set_live(ROWS, COLS);
    for (Index cell = 0; cell < Index(ROWS) * COLS; ++cell)
        out.cells[cell] = cell;
    return out;
}

} // namespace host

TILE_FN Index bid(int axis = 0) { return host::block->index[axis]; }

template <int ROWS, int COLS, class T> TILE_FN Tile<T, ROWS, COLS> full(T value) {
    return host::broadcast<ROWS, COLS>(host::as_tile<T>(value));
}
template <int ROWS, int COLS> TILE_FN Tile<float, ROWS, COLS> zeros() { return full<ROWS, COLS>(0.0f); }

template <int ROWS> TILE_FN Tile<Index, ROWS, 1> iota_rows() { return host::count_up<ROWS, 1>(); }
template <int COLS> TILE_FN Tile<Index, 1, COLS> iota_cols() { return host::count_up<1, COLS>(); }

} // namespace tile
