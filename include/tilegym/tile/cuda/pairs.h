// What <tilegym/tile/packing.h> needs of an implementation: moving 4-bit codes, one in each column.
#pragma once
#include <tilegym/tile/cuda/memory.h>
#if TILE_MAP == TILE_MAP_MMA
#include <tilegym/tile/cuda/shared.h>
#endif

namespace tile::detail {

template <class V> TILE_FN constexpr Packing packing_of(const V &) { return PACKING<typename V::Element>; }

// The bytes of this thread's part of a tile of COLS codes, in words of WIDTH.
template <int ROWS, int COLS, class V> struct PairWindow {
    static constexpr int WIDTH = V::ORDER == Order::rows && V::ALIGNED && RUN > 1
                                     ? smaller(smaller(RUN, COLS & -COLS) / 2, 4)
                                     : 1;
    static constexpr int CODES = RUN > 1 ? 2 * WIDTH : 1; // of a word, that this thread holds
    using Word = Either<WIDTH == 4, unsigned, Either<WIDTH == 2, unsigned short, unsigned char>>;

    V view;
    int rows, cols;

    TILE_FN PairWindow(const V &whole, Index i, Index j)
        : view(whole), rows(tile_extent(whole.rows, i * ROWS, ROWS)),
          cols(2 * tile_extent(whole.cols, j * (COLS / 2), COLS / 2)) {
        view.data = whole.at(i * ROWS + first_row<ROWS>(), j * (COLS / 2));
    }
    static TILE_FN unsigned col(int c) { return first_col<COLS>() + col_step(c); }
    TILE_FN bool has(int r, int c) const {
        return first_row<ROWS>() + row_step(r) < rows && int(col(c)) < cols;
    }
    TILE_FN Word &at(int r, int c) const {
        return *reinterpret_cast<Word *>(view.at(row_step(r), col(c) / 2));
    }
};

// A code may have any bits above its four.
template <int ROWS, int COLS, class V>
TILE_FN Tile<int, ROWS, COLS> load_codes(const V &view, Index i, Index j) {
    using Place = PairWindow<ROWS, COLS, V>;
    Place window(view, i, j);
    Tile<int, ROWS, COLS> codes;
    for_held<ROWS, COLS, Place::CODES>([&](int r, int c) {
        unsigned word = window.has(r, c) ? window.at(r, c) : 0;
        TILE_UNROLL for (int n = 0; n < Place::CODES; ++n) codes.held[r][c + n] =
            word >> 4 * (RUN > 1 ? n : Place::col(c) % 2);
    });
    return codes;
}

template <class V, int ROWS, int COLS>
TILE_FN void store_codes(const V &view, Index i, Index j, const Tile<int, ROWS, COLS> &codes) {
    using Place = PairWindow<ROWS, COLS, V>;
    if (is_producer())
        return;
    Place window(view, i, j);
    constexpr int CODES = THREAD_COLS == 1 ? larger(Place::CODES, 2) : Place::CODES;
    for_held<ROWS, COLS, CODES>([&](int r, int c) {
        unsigned word = 0;
        TILE_UNROLL for (int n = 0; n < CODES; ++n) word |= unsigned(codes.held[r][c + n]) << 4 * n;
        if constexpr (CODES == 1) { // the next lane has the second of the pair
            static_assert(THREADS_PER_ROW > 1 || COLS == 0, "store_packed needs a pair within one warp");
            word |= __shfl_xor_sync(0xffffffffu, word, 1) << 4;
        }
        if (is_owner<ROWS, COLS>() && window.has(r, c) && Place::col(c) % 2 == 0)
            window.at(r, c) = typename Place::Word(word);
    });
}

} // namespace tile::detail

#if TILE_MAP == TILE_MAP_MMA
namespace tile {

namespace inner {

// Four neighbouring pairs, from a column that is a multiple of 4.
template <class S> TILE_FN unsigned word_at(const S &tile, int row, int col) {
    if constexpr (S::ROW_MAJOR)
        return *reinterpret_cast<const unsigned *>(tile.at(row, col));
    unsigned word = 0;
    TILE_UNROLL for (int n = 0; n < 4; ++n) word |= unsigned(tile.at(row, col + n)->bits) << 8 * n;
    return word;
}

} // namespace inner

// The four threads of a row share 16 bytes. Each takes its own byte of every word, or, if they are
// interleaved, its own word.
template <int WIDTH, Packing P, int ROWS, int COLS, bool ROW_MAJOR>
TILE_FN Tile<int, ROWS, WIDTH> staged_codes(const SharedTile<Byte<P>, ROWS, COLS, ROW_MAJOR> &tile, Index n,
                                            bool is_interleaved) {
    Tile<int, ROWS, WIDTH> codes;
    for_held<ROWS, WIDTH, 8>([&](int r, int c) {
        int row = has_row<ROWS>(r) ? first_row<ROWS>() + row_step(r) : 0, col = int(n) * (WIDTH / 2) + 2 * c;
        if (is_interleaved) {
            int word = inner::word_at(tile, row, col + 4 * thread_col());
            TILE_UNROLL for (int w = 0; w < 8; ++w) codes.held[r][c + w] = word >> (w / 2 * 4 + w % 2 * 16);
            return;
        }
        Packet<int, 4> words;
        if constexpr (ROW_MAJOR)
            words = *reinterpret_cast<const Packet<int, 4> *>(tile.at(row, col));
        TILE_UNROLL for (int w = 0; w < 4; ++w) {
            int pair = ROW_MAJOR ? words.element[w] >> 8 * thread_col()
                                 : tile.at(row, col + 4 * w + thread_col())->bits;
            codes.held[r][c + 2 * w] = pair;
            codes.held[r][c + 2 * w + 1] = pair >> 4;
        }
    });
    return codes;
}

} // namespace tile
#endif
