// Moving tiles between registers and global memory.
#pragma once
#include <tilegym/tile/cuda/move.h>
#include <tilegym/tile/cuda/views.h>

namespace tile {

// Hides where an address came from. The compiler would otherwise work it all out again for each row.
template <class T> TILE_FN T *opaque(T *place) {
    auto address = __cvta_generic_to_global(place);
    asm("" : "+l"(address));
    return static_cast<T *>(__cvta_global_to_generic(address));
}

// This thread's part of tile (i, j) of a view. What is left of the view fits an int, so a mask costs one
// comparison with a constant.
template <int ROWS, int COLS, class V> struct Window {
    using T = typename V::Element;
    static constexpr int WIDTH = V::ORDER == Order::rows && (V::ALIGNED || V::IN_RUNS) && COLS > 1
                                     ? smaller(smaller(RUN, 16 / sizeof(T)), COLS & -COLS)
                                     : 1;
    using Part = Packet<T, WIDTH>;

    T *first;
    Index row_stride, col_stride;
    int rows_left, cols_left;

    TILE_FN Window(const V &view, Index i, Index j)
        : row_stride(view.row_stride), col_stride(view.col_stride) {
        first = view.at(i * ROWS + first_row<ROWS>(), j * COLS + first_col<COLS>());
        // It pays where a thread has one access to each of several rows, but not in kernels that hold rows.
        if constexpr (!FRAGMENTS && !TILE_ROWS_FIT && ROWS > MAP_ROWS && COLS > 1 && COLS <= MAP_COLS)
            first = opaque(first);
        rows_left = tile_extent(view.rows, i * ROWS, ROWS) - first_row<ROWS>();
        cols_left = tile_extent(view.cols, j * COLS, COLS) - first_col<COLS>();
    }
    TILE_FN bool has(int r, int c) const {
        return row_step(r) < ROWS && col_step(c) < COLS && row_step(r) < rows_left && col_step(c) < cols_left;
    }
    TILE_FN Part &at(int r, int c) const {
        return *reinterpret_cast<Part *>(first + row_step(r) * row_stride + col_step(c) * col_stride);
    }
};

template <class V, class Part> constexpr bool is_streamed = sizeof(Part) == 16 && requires { V::LAST_USE; };

// A column-major view is read along its columns and turned in shared memory, if the tile allows.
template <int ROWS, int COLS, class V>
constexpr bool turns =
    V::ORDER == Order::cols && !FRAGMENTS && ROW_CLUSTER == 1 && ROWS >= 32 && COLS >= 32 &&
    ROWS * COLS * sizeof(Wide<typename V::Element>) <= 32768 && fits_map(COLS, ROWS);

template <class V> TILE_FN auto turned(const V &view) {
    return Matrix<typename V::Element, Order::rows, V::ALIGNED, 0>{view.data, view.cols, view.rows,
                                                                   view.col_stride, 1};
}

// In fragment order a thread has only pairs of columns. So that it can move 16 bytes at once, the four
// threads of a row trade words, as in a 4 x 4 transpose.
TILE_FN void trade_along_row(unsigned (&word)[4]) {
    TILE_UNROLL for (int gap = 1; gap <= 2; gap *= 2) {
        TILE_UNROLL for (int n = 0; n < 2; ++n) {
            unsigned &low = word[n * (3 - gap)], &high = word[n * (3 - gap) + gap];
            bool upper = lane() & gap;
            unsigned traded = __shfl_xor_sync(ALL_LANES, upper ? low : high, gap);
            low = upper ? traded : low;
            high = upper ? high : traded;
        }
    }
}

template <class V, int ROWS, int COLS, class T = typename V::Element>
concept LoadsByTrading = FRAGMENTS && V::PRESENT && V::ALIGNED && V::ORDER == Order::rows &&ROWS > 1 &&
                         (COLS * sizeof(T)) % 64 == 0 && (sizeof(T) == 2 || same<T, b8>);

// As load() with no padding, in a quarter or an eighth of the instructions. It waits for its data at once.
template <int ROWS, int COLS, class V> TILE_FN auto load_fragments(const V &view, Index i, Index j) {
    using T = typename V::Element;
    constexpr int COUNT = 16 / sizeof(T);
    Tile<Wide<T>, ROWS, COLS> result = {};
    if (is_producer())
        return result;
    Window<ROWS, COLS, V> window(view, i, j);
    window.first += (COUNT - 2) * thread_col();
    window.cols_left -= (COUNT - 2) * thread_col();
    struct alignas(16) Words {
        unsigned word[4];
    } loaded[result.HELD_ROWS][result.HELD_COLS / COUNT] = {};
    for_held<ROWS, COLS, COUNT>([&](int r, int c) {
        if (window.has(r, c))
            loaded[r][c / COUNT] = reinterpret_cast<const Words &>(window.at(r, c));
    });
    for_held<ROWS, COLS, COUNT>([&](int r, int c) {
        Words own = loaded[r][c / COUNT];
        if constexpr (sizeof(T) == 1) // a word is to hold the two pairs that go to one thread
            TILE_UNROLL for (int n = 0; n < 4; ++n) own.word[n] =
                __byte_perm(loaded[r][c / COUNT].word[n / 2], loaded[r][c / COUNT].word[n / 2 + 2],
                            n % 2 ? 0x7632 : 0x5410);
        trade_along_row(own.word);
        Packet<T, COUNT> packet;
        memcpy(&packet, &own, sizeof own);
        TILE_UNROLL for (int n = 0; n < COUNT; ++n) result.held[r][c + n] = packet.get(n);
    });
    return result;
}

template <class T> TILE_FN bool survives_rounding(Wide<T> padding) {
    return same<T, i64> || (padding == 0 && !same<T, e8m0>) || (sizeof(T) > 1 && float(padding) == -inf);
}

template <int ROWS, int COLS, AnyView V, class Value = Wide<typename V::Element>>
TILE_FN Tile<Value, ROWS, COLS> load(const V &view, Index i, Index j, Wide<typename V::Element> padding = 0) {
    if constexpr (!V::PRESENT) {
        return full<ROWS, COLS>(padding);
    } else if constexpr (turns<ROWS, COLS, V>) {
        // Indices share the buffer of floats: before sm_90, there is no room for one of each size.
        constexpr int ROOM = (sizeof(Value) > 4 ? 1 : 2) * MOST_EXCHANGE_BYTES;
        return transpose<ROOM>(load<COLS, ROWS>(turned(view), j, i, padding));
    } else {
        using Result = Tile<Value, ROWS, COLS>;
        using Part = typename Window<ROWS, COLS, V>::Part;
        constexpr int WIDTH = Window<ROWS, COLS, V>::WIDTH;
        Window<ROWS, COLS, V> window(view, i, j);
        Value paddings[WIDTH];
        TILE_UNROLL for (int n = 0; n < WIDTH; ++n) paddings[n] = padding;

        // Every load is issued before the first is converted, so that all are in flight together.
        Part parts[Result::HELD_ROWS][Result::HELD_COLS / WIDTH];
        for_held<ROWS, COLS, WIDTH>([&](int r, int c) {
            parts[r][c / WIDTH].set(paddings);
            if constexpr (is_streamed<V, Part>) {
                if (window.has(r, c))
                    parts[r][c / WIDTH] =
                        __builtin_bit_cast(Part, __ldcs(reinterpret_cast<uint4 *>(&window.at(r, c))));
            } else if (window.has(r, c)) {
                parts[r][c / WIDTH] = window.at(r, c);
            }
        });
        Result result;
        for_held<ROWS, COLS>([&](int r, int c) {
            bool is_padding =
                !survives_rounding<typename V::Element>(padding) && !window.has(r, c - c % WIDTH);
            result.held[r][c] = is_padding ? padding : parts[r][c / WIDTH].get(c % WIDTH);
        });
        return result;
    }
}

// As store(), in a quarter of the instructions, and in whole sectors.
template <class V, int ROWS, int COLS>
TILE_FN void store_fragments(const V &view, Index i, Index j, const Tile<float, ROWS, COLS> &tile) {
    using T = typename V::Element;
    Window<ROWS, COLS, V> window(view, i, j);
    window.first += 6 * thread_col();
    window.cols_left -= 6 * thread_col();
    for_held<ROWS, COLS, 8>([&](int r, int c) {
        Packet<T, 8> eight;
        eight.set(&tile.held[r][c]);
        trade_along_row(eight.pair);
        if (window.has(r, c))
            reinterpret_cast<Packet<T, 8> &>(window.at(r, c)) = eight;
    });
}

// The same for a view with contiguous columns. Blocks of 8 x 8 are turned, and neighbouring threads then
// trade pairs, so that four of them have the 16 rows of a column.
template <class V, int ROWS, int COLS>
TILE_FN void store_turned_fragments(const V &view, Index i, Index j, const Tile<float, ROWS, COLS> &tile) {
    using T = typename V::Element;
    bool is_lower = lane() % 2;
    int row = warp() * 16 + is_lower * 8 + lane() % 4 / 2 * 4, col = lane() / 4;
    int rows_left = tile_extent(view.rows, i * ROWS, ROWS) - row,
        cols_left = tile_extent(view.cols, j * COLS, COLS) - col;
    T *first = view.at(i * ROWS + row, j * COLS + col);
    for_held<ROWS, COLS, 2>([&](int r, int c) {
        if (r % 2 == 1)
            return;
        unsigned half[2];
        TILE_UNROLL for (int n = 0; n < 2;
                         ++n) asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(half[n]) :
                                           "r"(pack_pair<T>(tile.held[r + n][c], tile.held[r + n][c + 1])));
        unsigned traded = __shfl_xor_sync(0xffffffffu, is_lower ? half[0] : half[1], 1);
        Packet<int, 2> four = {int(is_lower ? traded : half[0]), int(is_lower ? half[1] : traded)};
        if (row_step(r) < rows_left && col_step(c) < cols_left)
            *reinterpret_cast<Packet<int, 2> *>(first + row_step(r) + col_step(c) * view.col_stride) = four;
    });
}

// Left to itself, the compiler splits some of these stores into words.
template <class Part> TILE_FN void write_packet(Part *place, const Part &part) {
    if constexpr (sizeof(Part) == 16) {
        unsigned word[4];
        memcpy(word, &part, sizeof word);
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(place)),
                     "r"(word[0]), "r"(word[1]), "r"(word[2]), "r"(word[3])
                     : "memory");
    } else if constexpr (sizeof(Part) == 8 && !FRAGMENTS) {
        unsigned word[2];
        memcpy(word, &part, sizeof word);
        asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(__cvta_generic_to_global(place)), "r"(word[0]),
                     "r"(word[1])
                     : "memory");
    } else {
        *place = part;
    }
}

template <AnyView V, class T, int ROWS, int COLS>
TILE_FN void store(const V &view, Index i, Index j, const Tile<T, ROWS, COLS> &tile) {
    if (is_producer())
        return;
    if constexpr (turns<ROWS, COLS, V>) {
        store(turned(view), j, i, transpose<2 * MOST_EXCHANGE_BYTES>(tile));
    } else if constexpr (FRAGMENTS && same<T, float> && sizeof(typename V::Element) == 2 && V::ALIGNED &&
                         V::ORDER == Order::rows && ROWS > 1 && COLS % 32 == 0) {
        store_fragments(view, i, j, tile);
    } else if constexpr (TILE_HOPPER && FRAGMENTS && same<T, float> && sizeof(typename V::Element) == 2 &&
                         V::ALIGNED && V::ORDER == Order::cols && ROWS % 16 == 0 && COLS % 8 == 0) {
        store_turned_fragments(view, i, j, tile);
    } else if (V::PRESENT && is_owner<ROWS, COLS>()) {
        Window<ROWS, COLS, V> window(view, i, j);
        for_held<ROWS, COLS, Window<ROWS, COLS, V>::WIDTH>([&](int r, int c) {
            typename Window<ROWS, COLS, V>::Part part;
            part.set(&tile.held[r][c]);
            if constexpr (is_streamed<V, decltype(part)>) {
                if (window.has(r, c))
                    __stcs(reinterpret_cast<uint4 *>(&window.at(r, c)), __builtin_bit_cast(uint4, part));
            } else if (window.has(r, c)) {
                write_packet(&window.at(r, c), part);
            }
        });
    }
}

template <class V> TILE_FN bool contains(const V &view, Index row, Index col) {
    using Unsigned = unsigned long long;
    return V::PRESENT && Unsigned(row) < Unsigned(view.rows) && Unsigned(col) < Unsigned(view.cols);
}

namespace inner {

enum class Cache { l1, l2 };

// Starts to bring tile (i, j) of a view with contiguous rows into a cache.
template <Cache CACHE, int ROWS, int COLS, class V>
TILE_FN void prefetch(const V &view, Index i, Index j, bool is_wanted = true) {
    constexpr int STEP = 128 / sizeof(typename V::Element), LINES = (COLS + STEP - 1) / STEP;
    TILE_UNROLL for (int first = 0; first < ROWS * LINES; first += THREADS * ROW_CLUSTER) {
        int n = first + threadIdx.x + (ROW_CLUSTER > 1 ? cluster_rank() * THREADS : 0);
        Index row = i * ROWS + (ROWS > 1 ? n / LINES : 0), col = j * COLS + (ROWS > 1 ? n % LINES : n) * STEP;
        if (is_wanted && n < ROWS * LINES && contains(view, row, col)) {
            if constexpr (CACHE == Cache::l1)
                asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(view.at(row, col))));
            else
                asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(view.at(row, col))));
        }
    }
}

} // namespace inner

template <AnyView V, class Rows, class Cols>
TILE_FN auto gather(const V &view, const Rows &rows, const Cols &cols,
                    Wide<typename V::Element> padding = 0) {
    if constexpr (!AnyTile<Rows, Cols>)
        producer_awaits_earlier_kernels();
    auto fetch = [&](Index row, Index col) {
        typename V::Element raw = {};
        if (contains(view, row, col))
            raw = *view.at(row, col);
        return raw;
    };
    auto convert = [&](auto raw, Index row, Index col) {
        return contains(view, row, col) ? widen(raw) : padding;
    };
    return each(convert, each(fetch, rows, cols), rows, cols);
}

// Only the first indices of a thread's part of a run are read, so the others are never worked out.
template <int LENGTH, AnyView V, class Rows, class Cols>
TILE_FN auto gather_runs(const V &view, const Rows &rows, const Cols &cols,
                         Wide<typename V::Element> padding = 0) {
    using T = typename V::Element;
    constexpr int ROWS = largest(Shape<Rows>::ROWS, Shape<Cols>::ROWS), COLS = Shape<Cols>::COLS;
    static_assert((LENGTH & (LENGTH - 1)) == 0 && COLS % LENGTH == 0, TILE_RUNS_DIVIDE_A_ROW);
    constexpr int STEP = smaller(RUN, LENGTH);
    constexpr int WIDTH = V::ORDER == Order::rows && V::ALIGNED ? smaller(STEP, 16 / sizeof(T)) : 1;
    Tile<Wide<T>, ROWS, COLS> result;
    Wide<T> paddings[WIDTH];
    TILE_UNROLL for (int n = 0; n < WIDTH; ++n) paddings[n] = padding;
    auto row_of = [&](int r, int c) { return Index(pick(rows, r, c - c % STEP)); };
    auto col_of = [&](int r, int c) { return Index(pick(cols, r, c - c % STEP)) + c % STEP / WIDTH * WIDTH; };
    auto is_inside = [&](int r, int c) {
        return has_row<ROWS>(r) && has_col<COLS>(c - c % STEP) && contains(view, row_of(r, c), col_of(r, c));
    };
    Packet<T, WIDTH> parts[result.HELD_ROWS][result.HELD_COLS / WIDTH];
    for_held<ROWS, COLS, WIDTH>([&](int r, int c) {
        parts[r][c / WIDTH].set(paddings);
        if (is_inside(r, c))
            parts[r][c / WIDTH] = *reinterpret_cast<Packet<T, WIDTH> *>(view.at(row_of(r, c), col_of(r, c)));
    });
    for_held<ROWS, COLS>([&](int r, int c) {
        bool is_padding = !survives_rounding<T>(padding) && !is_inside(r, c);
        result.held[r][c] = is_padding ? padding : parts[r][c / WIDTH].get(c % WIDTH);
    });
    return result;
}

// Calls write(address, value) once for each element whose indices are in range.
template <class V, class Rows, class Cols, class X, class F>
TILE_FN void for_scattered(const V &view, const Rows &rows, const Cols &cols, const X &tile, F write) {
    constexpr int ROWS = largest(Shape<X>::ROWS, Shape<Rows>::ROWS, Shape<Cols>::ROWS);
    constexpr int COLS = largest(Shape<X>::COLS, Shape<Rows>::COLS, Shape<Cols>::COLS);
    for_held<ROWS, COLS>([&](int r, int c) {
        Index row = pick(rows, r, c), col = pick(cols, r, c);
        if (!is_producer() && owns<ROWS, COLS>(r, c) && contains(view, row, col))
            write(view.at(row, col), pick(tile, r, c));
    });
}

template <AnyView V, class Rows, class Cols, class X>
TILE_FN void scatter(const V &view, const Rows &rows, const Cols &cols, const X &tile) {
    for_scattered(view, rows, cols, tile, [](auto *place, auto value) { narrow_into(place, value); });
}

template <AnyView V> TILE_FN auto element(const V &view, Index row, Index col) {
    if constexpr (V::PRESENT)
        producer_awaits_earlier_kernels();
    return widen(V::PRESENT ? *view.at(row, col) : typename V::Element{});
}

template <AnyView V, int ROWS, int COLS>
TILE_FN auto round_to(const V &, const Tile<float, ROWS, COLS> &tile) {
    return each([](float x) { return float(widen(narrow<typename V::Element>(x))); }, tile);
}

} // namespace tile
