// multiply()'s loop on GPUs whose warps both copy and multiply, as all but Hopper's do.
//
// A thread that starts many copies at once waits for the memory to take them, so they are spread among the
// products. And the barrier of a step stands before its last products, which hide the next step's first
// reads.
#pragma once
#include <tilegym/tile/tile.h>

namespace tile::inner {

// A thread's share of the copies into stages S, from one whole step along K after another. What lies past the
// other edge is left out: it reaches only sums that no store keeps.
template <class S, class V, bool K_IS_COLS> struct SpreadCopies {
    using T = typename V::Element;
    static constexpr int CHUNK = 16 / sizeof(T), LINE_STEP = THREADS / 8, LINE_STEPS = S::LINES / LINE_STEP;
    static constexpr bool IS_POSSIBLE = V::ALIGNED && keeps_order<S, V> && LINE_STEP % 8 == 0 &&
                                        S::LINES % LINE_STEP == 0 && S::WIDTH % S::PANEL_WIDTH == 0;
    static constexpr bool LINES_ALONG_K = S::ROW_MAJOR == K_IS_COLS;

    const T *from;
    Index line_stride;
    int offset; // in a stage
    int left;   // of the lines, or along them, before the edge

    TILE_FN SpreadCopies(const V &view, Index i, Index j)
        : line_stride(S::ROW_MAJOR ? view.row_stride : view.col_stride) {
        int line = threadIdx.x / 8, along = threadIdx.x % 8 * CHUNK;
        from = view.at(i * S::ROWS, j * S::COLS) + line * line_stride + along;
        offset = S::unpermuted_offset(line, 0) + (threadIdx.x ^ line) % 8 * 16;
        left = K_IS_COLS ? tile_extent(view.rows, i * S::ROWS, S::ROWS)
                         : tile_extent(view.cols, j * S::COLS, S::COLS);
        left -= LINES_ALONG_K ? line : along;
        asm("" : "+r"(offset), "+r"(left)); // else they are worked out again for each copy
    }

    // The last of a step's PARTS moves on to the next step.
    template <int PARTS> TILE_FN void copy(char *stage, int part, bool is_wanted) {
        constexpr int COUNT = LINE_STEPS * S::PANELS;
        TILE_UNROLL for (int n = COUNT * part / PARTS; n < COUNT * (part + 1) / PARTS; ++n) {
            int line = n / S::PANELS * LINE_STEP, along = n % S::PANELS * S::PANEL_WIDTH;
            if ((LINES_ALONG_K ? line : along) < (is_wanted ? left : 0))
                copy_chunk(stage + offset + S::unpermuted_offset(line, along), from + along);
            if ((n + 1) % S::PANELS == 0)
                from += LINE_STEP * line_stride;
            asm volatile("" : "+l"(from)); // else every address is computed ahead, and registers run out
        }
        if (LINES_ALONG_K && part == PARTS - 1)
            from += S::WIDTH - S::LINES * line_stride;
    }
};

template <int M, int N, int K, class A, class B> class WarpProduct {
    using T = typename A::Element;
    using Left = StageOf<A, M, K>;
    using Right = StageOf<B, K, N>;
    using LeftCopies = SpreadCopies<Left, A, true>;
    using RightCopies = SpreadCopies<Right, B, false>;
    static constexpr int BYTES = Left::BYTES + Right::BYTES, PARTS = K / 16;

    // Two neighbouring warps take the strips of both, and half of the columns each. Being squarer, that reads
    // less of shared memory.
    static constexpr int OWN_STRIPS = STRIPS<M>, HALF = N / 2;
    using Half = Tile<float, M, HALF>;
    struct Sums {
        Half of[2]; // the warp's own strips, and its neighbour's
    };

    // Of 16 steps along K.
    struct Factors {
        unsigned left[2 * OWN_STRIPS][4], right[HALF / 16][4];

        // Reads those of a stage's `part`. Each takes the place of one that has just been added to `sums`.
        TILE_FN void replace(char *stage, int part, Sums *sums) {
            Factors old = *this;
            auto columns = Right{stage + Left::BYTES}.transposed();
            TILE_UNROLL for (int n = 0; n < HALF / 16; ++n)
                load_fragment<T, true>(right[n], columns, warp() % 2 * HALF + n * 16, part * 16);
            TILE_UNROLL for (int each = 0; each < 2 * OWN_STRIPS; ++each) {
                int whose = each / OWN_STRIPS, strip = each % OWN_STRIPS;
                TILE_UNROLL for (int n = 0; sums && n < HALF / 8; ++n) {
                    auto &held = sums->of[whose].held;
                    mma_16x8<T>(&held[2 * strip][2 * n], &held[2 * strip + 1][2 * n], old.left[each],
                                old.right[n / 2][n % 2], old.right[n / 2][n % 2 + 2]);
                }
                load_fragment(left[each], Left{stage}, (strip * WARPS + (warp() ^ whose)) * 16, part * 16);
            }
        }
    };

    // Through the ring, which is spent.
    static TILE_FN Tile<float, M, N> traded(const Sums &sums, char *memory) {
        auto place = [=](int r, int c, int thread) {
            return reinterpret_cast<Packet<float, 4> *>(memory) + (r * Half::HELD_COLS + c) / 4 * THREADS +
                   thread;
        };
        sync_block();
        for_held<M, HALF, 4>(
            [&](int r, int c) { place(r, c, threadIdx.x ^ 32)->set(&sums.of[1].held[r][c]); });
        sync_block();
        Tile<float, M, N> sum;
        for_held<M, HALF, 4>([&](int r, int c) {
            Packet<float, 4> given = *place(r, c, threadIdx.x);
            TILE_UNROLL for (int n = 0; n < 4; ++n) {
                float own = sums.of[0].held[r][c + n];
                sum.held[r][c + n] = warp() % 2 ? given.get(n) : own;
                sum.held[r][Half::HELD_COLS + c + n] = warp() % 2 ? own : given.get(n);
            }
        });
        return sum;
    }

  public:
    static constexpr bool IS_POSSIBLE = sizeof(T) == 2 && same<T, typename B::Element> &&
                                        LeftCopies::IS_POSSIBLE && RightCopies::IS_POSSIBLE &&
                                        M % MAP_ROWS == 0 && N % 32 == 0 && 2 * M * N <= STAGES * BYTES &&
                                        K % 32 == 0 && STAGES > 2;

    static TILE_FN Tile<float, M, N> run(const A &a, const B &b, Index i, Index j) {
        need<TILE_NEEDS_COPIES, TILE_COPIED_RING, BYTES>();
        char *first = a.pipeline->template memory_of<TILE_COPIED_RING>(0);
        // A step that K cuts short needs zeros, so it goes first, with the plain copies that fill the ring.
        Index steps = tiles<K>(a.cols), is_cut = a.cols % K != 0;
#pragma unroll 1
        for (int n = 0; n < STAGES - 1; ++n) {
            if (Index k = n < is_cut ? steps - 1 : n - is_cut; n < steps) {
                copy_with_threads(Left{first + n * BYTES}, a, i, k);
                copy_with_threads(Right{first + n * BYTES + Left::BYTES}, b, k, j);
            }
            commit_copies();
        }
        LeftCopies of_a(a, i, STAGES - 1 - is_cut);
        RightCopies of_b(b, STAGES - 1 - is_cut, j);
        Sums sums = {zeros<M, HALF>(), zeros<M, HALF>()};
        Factors factors = {};
        await_copies<STAGES - 2>();
        factors.replace(first, 0, nullptr);
#pragma unroll 1
        for (int full = 0, empty = (STAGES - 1) * BYTES; steps > 0; --steps) {
            TILE_UNROLL for (int part = 0; part < PARTS; ++part) {
                if (part == PARTS - 1) {
                    commit_copies();
                    await_copies<STAGES - 2>();
                    empty = full;
                    full = full == (STAGES - 1) * BYTES ? 0 : full + BYTES;
                }
                factors.replace(first + full, (part + 1) % PARTS, &sums);
                if (part < PARTS - 1) {
                    of_a.template copy<PARTS - 1>(first + empty, part, steps >= STAGES);
                    of_b.template copy<PARTS - 1>(first + empty + Left::BYTES, part, steps >= STAGES);
                }
            }
        }
        return traded(sums, first);
    }
};

} // namespace tile::inner
