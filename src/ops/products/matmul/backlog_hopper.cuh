// A finished tile waits in spare registers, and leaves a patch at a time between the steps of the next
// product. So the tensor cores need not rest while it is stored, nor while a slow activation is applied.
#pragma once
#include <tilegym/hopper/hopper.h>

namespace products {
using namespace tile;
using namespace tile::hopper;

TILE_FN constexpr int patch_width(int cols) { return cols % 64 == 0 ? 64 : cols % 32 == 0 ? 32 : cols; }

// For M x N tiles of a view V. The patches that find no room in REGISTERS leave at once.
template <class V, int M, int N, int SLOTS, int REGISTERS, class Epilogue> class Backlog {
    static constexpr int STRIP = WARPS * 16, STRIPS = M / STRIP, WIDTH = patch_width(N);
    using Patch = Tile<float, STRIP, WIDTH>;

    // A patch that is activated and rounded first takes half the room.
    static constexpr bool ROUNDS = goes_in_pieces<V, N> && !Epilogue::IS_SLOW;
    using Waiting = Either<ROUNDS, Piece<typename V::Element>, Patch>;
    static constexpr int PATCHES = STRIPS * (N / WIDTH);
    // An unrounded patch at the end of a range is stored from registers, which takes some for addresses.
    static constexpr int ROOM = V::RANGED && !ROUNDS ? larger(REGISTERS - 32, 0) : REGISTERS;
    static constexpr int KEPT = smaller(PATCHES, ROOM / (ROUNDS ? 16 : WIDTH / 2));

  public:
    // Any view will do for a start: an unset pointer, carried from tile to tile, can crash NVRTC 13.0.
    TILE_FN Backlog(const V &any, char *outbox_memory) : outbox(outbox_memory), view(any) {}

    // Takes over the `part`-th columns of tile (i, j), from the first part on. The tile before must be gone.
    template <int COLS>
    TILE_FN void take(const V &to, Index i, Index j, int part, const Tile<float, M, COLS> &sums) {
        if (ROUNDS && !is_whole<M>(to, i)) {
            store(to, i, j * (N / COLS) + part, Epilogue::activate(sums));
            return take_nothing();
        }
        view = to;
        first = {i * STRIPS, j * (N / WIDTH)};
        constexpr int COUNT = STRIPS * (COLS / WIDTH);
        TILE_UNROLL for (int own = 0; own < COUNT; ++own) {
            int n = part * COUNT + own;
            if (n < PATCHES - KEPT)
                send(n, put_aside(sums, own));
            else
                kept[n - (PATCHES - KEPT)] = put_aside(sums, own);
        }
        sent = 0;
    }

    // After `begun` of a product's steps: sends the patch that is due, and gives the steps until the next is.
    // The patches, and the warps' turns, are spread out, since a burst would hold up the loads. But a
    // warpgroup's product waits for all its warps, so those do slow work together.
    TILE_FN int send_due(int begun, int steps) {
        if (KEPT == 0 || sent == KEPT)
            return steps;
        int gap = larger(1, smaller(steps / larger(KEPT, 1), WARPS));
        int delay = (Epilogue::IS_SLOW ? warpgroup() * 4 : whole_warp()) * gap / WARPS;
        if (begun == 1 && delay > 0)
            return delay;
        send_kept([&](int n) { return n == sent; });
        return ++sent == KEPT ? steps : gap;
    }
    TILE_FN void send_all() {
        if (sent < KEPT)
            send_kept([&](int n) { return n >= sent; });
        sent = KEPT;
    }
    // In place of take(). It shows the compiler that nothing in the registers is still needed.
    TILE_FN void take_nothing() {
        TILE_UNROLL for (Waiting &gone : kept) {
            gone = {};
            if constexpr (!ROUNDS)
                pin(gone);
        }
    }

  private:
    // Patches count down, then across.
    template <int COLS> static TILE_FN Waiting put_aside(const Tile<float, M, COLS> &sums, int n) {
        Patch patch;
        for_held<STRIP, WIDTH>([&](int r, int c) {
            patch.held[r][c] = sums.held[n % STRIPS * 2 + r][n / STRIPS * patch.HELD_COLS + c];
        });
        if constexpr (ROUNDS) {
            Waiting piece;
            piece.set(Epilogue::activate(patch), 0);
            return piece;
        } else {
            // Adds -0. If the stores took the sums straight from the products, ptxas would serialise those.
            if constexpr (!goes_in_pieces<V, N>)
                for_held<STRIP, WIDTH>([&](int r, int c) {
                    asm volatile("add.f32 %0, %0, 0f80000000;" : "+f"(patch.held[r][c]));
                });
            return patch;
        }
    }
    TILE_FN void send(int n, const Waiting &patch) {
        Index i = first.row + n % STRIPS, j = first.col + n / STRIPS;
        if constexpr (ROUNDS)
            outbox.template send<WIDTH>(view, top_row(view) + int(i) * STRIP, int(j) * WIDTH, 0, patch);
        else
            outbox.store(view, i, j, Epilogue::activate(patch));
    }
    // Registers need constant indices, so each is asked.
    template <class Choose> TILE_FN void send_kept(Choose is_chosen) {
        TILE_UNROLL for (int n = 0; n < KEPT; ++n) {
            if (is_chosen(n)) {
                if constexpr (!ROUNDS)
                    pin(kept[n]); // else its activation would begin ahead of the steps
                send(PATCHES - KEPT + n, kept[n]);
            }
        }
    }

    Outbox<SLOTS> outbox;
    Waiting kept[larger(KEPT, 1)];
    V view;
    Place first; // in patches
    int sent = KEPT;
};

} // namespace products
