// Stores results through shared memory, so that the copy engine writes them while the next product
// runs. The plan passes the view by tg_arg_staged(tensor, 16, 64); any other view is stored from registers.
#pragma once
#include <tilegym/hopper/tma.h>
#include <tilegym/tile/cuda/memory.h>

namespace tile::hopper {

template <class V> constexpr int PIECE_WIDTH = LINE_BYTES / sizeof(typename V::Element);

// Whether the copy engine can store tiles of N columns: those of f32 or of a 16-bit type, in whole lines.
template <class V, int N>
constexpr bool goes_in_pieces = V::MAPPED &&V::ALIGNED &&V::ORDER == Order::rows &&N % PIECE_WIDTH<V> == 0 &&
                                (sizeof(typename V::Element) == 2 || same<typename V::Element, float>);

// A warp's 16 rows of a tile, one line wide and rounded.
struct Piece {
    unsigned upper[8], lower[8];

    // The n-th of a strip, counting across.
    template <class T, int M, int N> TILE_FN void set(const Tile<float, M, N> &tile, int strip, int n) {
        auto word = [&](int r, int w) {
            const float *row = tile.held[2 * strip + r];
            if constexpr (sizeof(T) == 2)
                return pack_pair<T>(row[16 * n + 2 * w], row[16 * n + 2 * w + 1]);
            else
                return __float_as_uint(row[8 * n + w]);
        };
        TILE_UNROLL for (int w = 0; w < 8; ++w) upper[w] = word(0, w), lower[w] = word(1, w);
    }
};

// Whether the copy engine may store the rows above `end`. It would not stop at the end of a range.
template <class V> TILE_FN bool is_whole(const V &view, Index end) {
    if constexpr (V::RANGED)
        return end <= view.rows || !view.is_cut();
    else
        return true;
}

// Each warp has its own slots of one piece, and so needs no barrier with the others.
template <int SLOTS = 2> class Outbox {
  public:
    static constexpr int SLOT_BYTES = 16 * LINE_BYTES, BYTES = WARPS * SLOTS * SLOT_BYTES;

    // `count` is SLOTS, or 1.
    TILE_FN explicit Outbox(char *memory, int count = SLOTS) : memory(memory), count(count) {}
    TILE_FN ~Outbox() { await_box_reads<0>(); }

    template <class V, int M, int N>
    TILE_FN void store(const V &view, Index i, Index j, const Tile<float, M, N> &tile) {
        if constexpr (goes_in_pieces<V, N>)
            if (is_whole(view, (i + 1) * M))
                return send_tile(view, i, j, tile);
        tile::store(unmapped(view), i, j, tile);
    }

    template <bool ADDS = false, class V, int M, int N>
    TILE_FN void send_tile(const V &view, Index i, Index j, const Tile<float, M, N> &tile) {
        TILE_UNROLL for (int strip = 0; strip < M / (WARPS * 16); ++strip) {
            TILE_UNROLL for (int n = 0; n < N / PIECE_WIDTH<V>; ++n) {
                Piece piece = {};
                piece.set<typename V::Element>(tile, strip, n);
                send<ADDS>(view, top_row(view) + int(i) * M + strip * WARPS * 16,
                           int(j) * N + n * PIECE_WIDTH<V>, piece);
            }
        }
    }

    // Sends this warp's piece of a strip that begins at the element (top, left) of the whole view.
    template <bool ADDS = false, class V>
    TILE_FN void send(const V &view, int top, int left, const Piece &piece) {
        SharedTile<typename V::Element, 16, PIECE_WIDTH<V>, true> slot{claim_slot()};
        TILE_UNROLL for (int w = 0; w < 8; w += 2) {
            if constexpr (PIECE_WIDTH<V> == 64) {
                store_blocks(slot.at(lane() % 16, (w + lane() / 16) * 8), piece.upper[w], piece.lower[w],
                             piece.upper[w + 1], piece.lower[w + 1]);
            } else {
                auto pair = [&](int down) -> auto & {
                    return *reinterpret_cast<Packet<int, 2> *>(
                        slot.near(lane() / 4, lane() % 4 * 2, down, w * 4));
                };
                pair(0) = {int(piece.upper[w]), int(piece.upper[w + 1])};
                pair(8) = {int(piece.lower[w]), int(piece.lower[w + 1])};
            }
        }
        fence_async_reads();
        __syncwarp();
        if (is_elected())
            store_box<ADDS>(view, left, top + warp() * 16, slot.base);
    }

    // Stores the tile's transpose at (top, left) of a view of 16-bit elements. A warpgroup's rows of a strip
    // make one line of the view, so its warps fill their four slots together.
    template <class V, int M, int N>
    TILE_FN void send_turned(const V &view, int top, int left, const Tile<float, M, N> &tile) {
        using T = typename V::Element;
        static_assert(sizeof(T) == 2 && N % 16 == 0 && N <= 64);
        int group = warpgroup(), own = warp() % 4;
        auto sync_group = [&] {
            asm volatile("bar.sync %0, 128;" ::"r"(FIRST_GROUP_BARRIER + group) : "memory");
        };
        TILE_UNROLL for (int strip = 0; strip < M / (WARPS * 16); ++strip) {
            char *slot = claim_slot();
            SharedTile<T, 64, 64, true> turned{slot - own * SLOT_BYTES};
            sync_group();
            TILE_UNROLL for (int n = 0; n < N / 16; ++n) {
                auto pair = [&](int r, int c) {
                    return pack_pair<T>(tile.held[2 * strip + r][4 * n + c],
                                        tile.held[2 * strip + r][4 * n + c + 1]);
                };
                store_blocks<true>(
                    turned.near(lane() % 8 + lane() / 16 * 8, own * 16 + lane() / 8 % 2 * 8, n * 16, 0),
                    pair(0, 0), pair(1, 0), pair(0, 2), pair(1, 2));
            }
            fence_async_reads();
            sync_group();
            if (is_elected()) {
                if (own * 16 < N)
                    store_box(view, left + strip * WARPS * 16 + group * 64, top + own * 16, slot);
                else // claim_slot counts one group for each slot
                    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
            }
        }
    }

  private:
    static constexpr int FIRST_GROUP_BARRIER = 8;

    TILE_FN char *claim_slot() {
        char *slot = memory + (turn * WARPS + warp()) * SLOT_BYTES;
        turn = turn + 1 == count ? 0 : turn + 1;
        if (count == SLOTS)
            await_box_reads<SLOTS - 1>();
        else
            await_box_reads<0>();
        __syncwarp();
        return slot;
    }

    char *memory;
    int count, turn = 0;
};

} // namespace tile::hopper
