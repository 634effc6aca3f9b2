// Stores results through shared memory, so that the copy engine writes them while the next product
// runs. The plan passes the view by tg_arg_staged(tensor, 16, 64); any other view is stored from registers.
#pragma once
#include <tilegym/hopper/tma.h>
#include <tilegym/tile/cuda/memory.h>

namespace tile::hopper {

// A warp's 16 x 64 piece of a tile, rounded. Piece n of a tile counts across, then down.
template <class T> struct Piece {
    Packet<T, 16> upper, lower;

    template <int M, int N> TILE_FN void set(const Tile<float, M, N> &tile, int n) {
        upper.set(&tile.held[n / (N / 64) * 2][n % (N / 64) * 16]);
        lower.set(&tile.held[n / (N / 64) * 2 + 1][n % (N / 64) * 16]);
    }
};
template <int M, int N> constexpr int PIECES = M / (WARPS * 16) * (N / 64);

template <class V> constexpr bool takes_boxes = V::MAPPED &&V::ALIGNED &&V::ORDER == Order::rows;
// An f32 view takes boxes too, of 16 x 32.
template <class V, int N>
constexpr bool goes_in_pieces = takes_boxes<V> && sizeof(typename V::Element) == 2 && N % 64 == 0;

// Whether the copy engine may store the i-th M rows. It would not stop at the end of a range.
template <int M, class V> TILE_FN bool is_whole(const V &view, Index i) {
    return !V::RANGED || (i + 1) * M <= view.rows;
}

// Each warp has its own slots of one piece, and so needs no barrier with the others.
template <int SLOTS = 2> class Outbox {
  public:
    static constexpr int SLOT_BYTES = 16 * LINE_BYTES, BYTES = WARPS * SLOTS * SLOT_BYTES;

    TILE_FN explicit Outbox(char *memory) : slots(memory + warp() * SLOTS * SLOT_BYTES) {}
    TILE_FN ~Outbox() { await_box_reads<0>(); }

    template <class V, int M, int N>
    TILE_FN void store(const V &view, Index i, Index j, const Tile<float, M, N> &tile) {
        if constexpr (goes_in_pieces<V, N>) {
            if (is_whole<M>(view, i)) {
                TILE_UNROLL for (int n = 0; n < PIECES<M, N>; ++n) {
                    Piece<typename V::Element> piece;
                    piece.set(tile, n);
                    send<N>(view, top_row(view) + int(i) * M, int(j) * N, n, piece);
                }
                return;
            }
        } else if constexpr (takes_boxes<V> && same<typename V::Element, float> && N % 32 == 0) {
            if (is_whole<M>(view, i))
                return send_f32(view, top_row(view) + int(i) * M, int(j) * N, tile);
        }
        tile::store(view, i, j, tile);
    }

    // Sends piece n of a tile that is N wide, and begins at the element (top, left) of the whole view.
    template <int N, class V, class T>
    TILE_FN void send(const V &view, int top, int left, int n, const Piece<T> &piece) {
        SharedTile<T, 16, 64, true> slot{claim_slot()};
        TILE_UNROLL for (int pair = 0; pair < 8; pair += 2) {
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                         :
                         : "r"(shared_address(slot.at(lane() % 16, (pair + lane() / 16) * 8))),
                           "r"(piece.upper.pair[pair]), "r"(piece.lower.pair[pair]),
                           "r"(piece.upper.pair[pair + 1]), "r"(piece.lower.pair[pair + 1])
                         : "memory");
        }
        if (is_sender())
            store_box(view, left + n % (N / 64) * 64, top + (n / (N / 64) * WARPS + warp()) * 16, slot.base);
    }

  private:
    template <class V, int M, int N>
    TILE_FN void send_f32(const V &view, int top, int left, const Tile<float, M, N> &tile) {
        for_held<M, N, 8>([&](int r, int c) {
            if (r % 2 == 1)
                return;
            SharedTile<float, 16, 32, true> slot{claim_slot()};
            TILE_UNROLL for (int n = 0; n < 8; ++n) {
                float *to = slot.near(lane() / 4, lane() % 4 * 2, n % 2 * 8, n / 2 * 8);
                reinterpret_cast<Packet<float, 2> *>(to)->set(&tile.held[r + n % 2][c + n / 2 * 2]);
            }
            if (is_sender())
                store_box(view, left + col_step(c), top + row_step(r) + warp() * 16, slot.base);
        });
    }

    TILE_FN char *claim_slot() {
        char *slot = slots + turn * SLOT_BYTES;
        turn = turn + 1 == SLOTS ? 0 : turn + 1;
        await_box_reads<SLOTS - 1>();
        __syncwarp();
        return slot;
    }
    // By the whole warp, once it has filled a slot. True in the lane that is to send it.
    static TILE_FN bool is_sender() {
        fence_async_reads();
        __syncwarp();
        return is_elected();
    }

    char *slots;
    int turn = 0;
};

} // namespace tile::hopper
