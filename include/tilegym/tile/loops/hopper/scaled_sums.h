// A consumer's side of multiply()'s ring, for block_scales(). The tensor cores sum one block of one strip at
// a time. While a warpgroup scales and adds that, another's product runs.
#pragma once
#include <tilegym/hopper/wgmma.h>
#include <tilegym/tile/cuda/pipeline/feed.h>
#include <tilegym/tile/loops/block_scales.h>

namespace tile::inner {

// A load takes longer than a step. So the lanes that share a row of a each read its scale in another block,
// for the TURNS after the present ones. A turned sum has a's rows as its columns.
template <int M, int N, bool IS_TURNED, class Scales> class ScalesAhead {
    static_assert(SCALED_BLOCK % (IS_TURNED ? M : N) == 0,
                  "with block_scales(), the plan sets has_block_scales on b");
    using OfTile = Tile<float, IS_TURNED ? 1 : M, IS_TURNED ? N : 1>;
    static constexpr int COUNT = IS_TURNED ? OfTile::HELD_COLS : OfTile::HELD_ROWS;

    using A = typename decltype(Scales::of_a)::Element;
    using B = typename decltype(Scales::of_b)::Element;

    const Scales &scales;
    const A *first_of_a;
    const B *first_of_b;
    int rows_left;
    A of_a[COUNT];
    B of_b;
    float present[COUNT];

  public:
    static constexpr int TURNS = IS_TURNED ? 8 : 4;
    using OfStrip = Tile<float, IS_TURNED ? 1 : WARPS * 16, IS_TURNED ? N : 1>;

    TILE_FN ScalesAhead(const Scales &scales, Place at) : scales(scales) {
        constexpr int ROWS = IS_TURNED ? N : M;
        int own = IS_TURNED ? first_col<N>() : first_row<M>();
        Index block = at.col / (SCALED_BLOCK / (IS_TURNED ? M : N));
        first_of_a = scales.of_a.at(at.row * ROWS + own, 0);
        first_of_b = scales.of_b.at(block, 0);
        rows_left = block < scales.of_b.rows ? tile_extent(scales.of_a.rows, at.row * ROWS, ROWS) - own : 0;
        asm("" : "+l"(first_of_a), "+l"(first_of_b), "+r"(rows_left)); // else each read works them out again
    }
    static TILE_FN int own_turn() { return IS_TURNED ? lane() / 4 : lane() % 4; }

    // What lies past an edge meets only zeros, or sums that are dropped.
    TILE_FN void read(unsigned block) {
        int rows = block < unsigned(scales.of_a.cols) ? rows_left : 0;
        const A *from = first_of_a + block * scales.of_a.col_stride;
        // NVRTC 13.0 cannot ask this of a pointer to a struct.
        if constexpr (same<A, float> && same<B, float>)
            __builtin_assume(__isGlobal(from) && __isGlobal(first_of_b));
        TILE_UNROLL for (int n = 0; n < COUNT; ++n) {
            int row = IS_TURNED ? col_step(n) : row_step(n);
            of_a[n] = row < rows ? from[row * scales.of_a.row_stride] : A{};
        }
        of_b = rows > 0 ? first_of_b[block * scales.of_b.col_stride] : B{};
    }
    TILE_FN void take_what_was_read() {
        TILE_UNROLL for (int n = 0; n < COUNT; ++n) present[n] = widen(of_a[n]) * widen(of_b);
    }
    TILE_FN OfStrip of(int turn, int strip) const {
        OfStrip result;
        for_held<Shape<OfStrip>::ROWS, Shape<OfStrip>::COLS>([&](int r, int c) {
            result.held[r][c] = IS_TURNED ? __shfl_sync(ALL_LANES, present[c], turn * 4 + lane() % 4)
                                          : __shfl_sync(ALL_LANES, present[2 * strip + r], turn, 4);
        });
        return result;
    }
};

template <class Stage, bool IS_TURNED, int M, int N, class Scales>
TILE_FN void add_up_scaled(Pipeline &pipeline, Tile<float, M, N> &sum, const Scales &scales, Place at,
                           int first, int steps, bool is_backwards) {
    using Left = decltype(Stage{}.left());
    static_assert(sizeof(typename Left::Element) == 1, "block_scales() are for 8-bit operands");
    constexpr int STRIP = WARPS * 16, STRIPS = M / STRIP, BLOCKS = Left::COLS / SCALED_BLOCK;
    ScalesAhead<M, N, IS_TURNED, Scales> ahead(scales, at);
    auto read_from = [&](int step) {
        step += ahead.own_turn() / BLOCKS;
        ahead.read((first + (is_backwards ? steps - 1 - step : step)) * BLOCKS + ahead.own_turn() % BLOCKS);
    };
    auto part = full<STRIP, N>(hopper::SumOf<typename Left::Element>());
    decltype(ahead.of(0, 0)) scale = {};
    auto add_part_to = [&](int strip) {
        hopper::await_products<0>(part);
        for_held<STRIP, N>([&](int r, int c) {
            float &total = sum.held[2 * strip + r][c];
            total = fmaf(float(part.held[r][c]), pick(scale, r, c), total);
        });
    };

    Feed<TILE_PRODUCT_RING> ring(pipeline);
    int top = hopper::warpgroup_top(), before = 0;
    // A shuffle waits for the tensor cores' reads of shared memory, so each is a product ahead of its use.
    auto take_from = [&](int step) {
        ahead.take_what_was_read();
        read_from(step + ahead.TURNS / BLOCKS);
    };
    read_from(0);
    sum = zeros<M, N>();
    take_from(0);
    auto next_scale = ahead.of(0, 0);
    __builtin_assume(steps > 0);
    for (int step = 0; step < steps; ++step, before = ring.advance()) {
        Stage stage{ring.memory(ring.await())};
        TILE_UNROLL for (int n = 0; n < BLOCKS * STRIPS; ++n) {
            add_part_to((n + STRIPS - 1) % STRIPS); // at first, zeros
            hopper::start_product(part, columns<SCALED_BLOCK>(stage.left(), n / STRIPS),
                                  columns<SCALED_BLOCK>(stage.right().transposed(), n / STRIPS).transposed(),
                                  false, top + n % STRIPS * STRIP);
            if (n == 0 && step > 0)
                ring.release(before);
            int turn = unsigned(step * BLOCKS + (n + 1) / STRIPS) % ahead.TURNS;
            if (n == BLOCKS * STRIPS - 1 && turn == 0)
                take_from(step + 1);
            scale = next_scale;
            next_scale = ahead.of(turn, (n + 1) % STRIPS);
        }
    }
    add_part_to(STRIPS - 1);
    ring.release(before);
}

} // namespace tile::inner
