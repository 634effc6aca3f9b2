// How multiply()'s sums become results. What the spare registers hold waits there, and leaves part by part
// between the steps of the next product, so that the tensor cores need not rest meanwhile.
#pragma once
#include <tilegym/tile/loops/hopper/patches.h>

namespace tile::inner {

// Adds -0. If stores took the sums straight from the products, ptxas would serialise those.
template <int R, int C> TILE_FN Tile<float, R, C> apart(Tile<float, R, C> sums) {
    for_held<R, C>([&](int r, int c) {
        asm volatile("add.f32 %0, %0, 0f80000000;" : "+f"(sums.held[r][c]));
    });
    return sums;
}

// A tile is finished a few columns at a time, which leaves registers for what `finish` loads.
template <int ROWS, int COLS, class C> struct Parts {
    static constexpr bool BY_OUTBOX = GoesByOutbox<C, ROWS, COLS>;
    static constexpr int WIDTH = BY_OUTBOX        ? hopper::PIECE_WIDTH<C>
                                 : COLS % 32 == 0 ? 32
                                                  : COLS,
                         COUNT = COLS / WIDTH;
    using Part = Tile<float, ROWS, WIDTH>;

    static TILE_FN Part of(const Tile<float, ROWS, COLS> &sum, int n) {
        Part part = hopper::columns<WIDTH>(sum, n);
        return BY_OUTBOX && sizeof(typename C::Element) == 2 ? part : apart(part);
    }
    static TILE_FN Patch<ROWS, WIDTH> patch(Place at, int n) { return {at.row * ROWS, at.col * COUNT + n}; }
    template <class Ahead>
    static TILE_FN Part finished(const Tile<float, ROWS, COLS> &sum, Place at, int n, const Ahead &ahead,
                                 auto &finish) {
        return finish(of(sum, n), LatePatch<ROWS, WIDTH, Ahead>{patch(at, n), ahead, n});
    }
};

// After `begun` of a product's steps: sends the part that is due, and gives the steps until the next is. The
// parts, and the turns of the `sender`s, are spread out, since a burst would hold up the loads.
template <class Waiting> TILE_FN int send_due(Waiting &backlog, int begun, int steps) {
    if (backlog.is_empty())
        return steps;
    int gap = larger(1, smaller(steps / larger(backlog.KEPT, 1), WARPS)),
        delay = backlog.sender() * gap / WARPS;
    if (begun == 1 && delay > 0)
        return delay;
    backlog.send_next();
    return backlog.is_empty() ? steps : gap;
}

// Finishes the whole tile at once, and keeps its last pieces, rounded. They lie in the Pipeline, and so
// outlast the kernel's call.
template <int ROWS, int COLS, int SPARE, class C, class Finish> struct RoundedBacklog {
    using Cut = Parts<ROWS, COLS, C>;
    static constexpr int KEPT = Cut::BY_OUTBOX ? smaller(smaller(SPARE / 16, Cut::COUNT), Backlog::MOST) : 0;
    const C &c;
    Finish &finish;

    static TILE_FN int sender() { return hopper::whole_warp(); }
    TILE_FN bool is_empty() const {
        return KEPT == 0 || c.pipeline->backlog.sent == KEPT || c.pipeline->backlog.count == 0;
    }
    TILE_FN void send_next() {
        if constexpr (KEPT > 0)
            send_from_backlog<KEPT>(c, [&](int n) { return n == c.pipeline->backlog.sent; });
        ++c.pipeline->backlog.sent;
    }
    TILE_FN void send_all() {
        if constexpr (KEPT > 0)
            empty_backlog<KEPT>(c);
    }

    TILE_FN void take(const Tile<float, ROWS, COLS> &sum, Place at, const auto &ahead) {
        constexpr int STRIP = WARPS * 16, STRIPS = ROWS / STRIP, FIRST_KEPT = Cut::COUNT - KEPT;
        if constexpr (Cut::BY_OUTBOX) {
            need_outbox();
            Backlog &backlog = c.pipeline->backlog;
            bool is_whole = hopper::is_whole(c, (at.row + 1) * ROWS);
            int top = top_row(c) + int(at.row) * ROWS, left = int(at.col) * COLS;
            TILE_UNROLL for (int n = 0; n < Cut::COUNT; ++n) {
                auto part = Cut::finished(sum, at, n, ahead, finish);
                if (!is_whole) {
                    store(unmapped(c), at.row, at.col * Cut::COUNT + n, part);
                    continue;
                }
                TILE_UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
                    hopper::Piece piece = {};
                    piece.set<typename C::Element>(part, strip, 0);
                    if (strip == STRIPS - 1 && n >= FIRST_KEPT)
                        backlog.pieces[n - FIRST_KEPT] = piece;
                    else
                        c.pipeline->outbox.send(c, top + strip * STRIP, left + n * Cut::WIDTH, piece);
                }
            }
            if (KEPT > 0 && is_whole) {
                backlog.count = KEPT;
                backlog.top = top + ROWS - STRIP;
                backlog.left = left + FIRST_KEPT * Cut::WIDTH;
                TILE_UNROLL for (int axis = 0; axis < C::AXES; ++axis) backlog.position[axis] =
                    c.position[axis];
            }
        } else {
            TILE_UNROLL for (int n = 0; n < Cut::COUNT; ++n)
                store(c, at.row, at.col * Cut::COUNT + n, Cut::finished(sum, at, n, ahead, finish));
        }
    }
};

// Keeps the last parts as they were summed, so that `finish` too runs under the next product. It cannot
// outlast that function, so multiply() then takes all the block's jobs in one call.
template <int ROWS, int COLS, int SPARE, class C, class Finish> struct UnfinishedBacklog {
    using Cut = Parts<ROWS, COLS, C>;
    static constexpr int KEPT =
        smaller(Cut::COUNT, (THREADS > 256 ? smaller(SPARE, 32) : SPARE) / (ROWS * Cut::WIDTH / THREADS));
    const C &c;
    Finish &finish;
    typename Cut::Part kept[larger(KEPT, 1)] = {};
    LoadedAhead<ROWS, COLS, 0> loaded = {};
    int row = 0, col = 0, left = 0;

    // A warpgroup's product waits for all its warps, so those do slow work together.
    static TILE_FN int sender() { return hopper::warpgroup() * 4; }
    TILE_FN bool is_empty() const { return KEPT == 0 || left == 0; }
    TILE_FN void send_next() {
        send([&](int n) { return n == KEPT - left; });
        --left;
    }
    // Registers need constant indices, so each part is asked.
    TILE_FN void send(auto is_chosen) {
        TILE_UNROLL for (int n = 0; n < KEPT; ++n) {
            if (is_chosen(n)) {
                hopper::pin(kept[n]); // else the work would begin ahead of the steps
                int part = Cut::COUNT - KEPT + n;
                LatePatch<ROWS, Cut::WIDTH, decltype(loaded)> at{Cut::patch({row, col}, part), loaded, part};
                store(c, row, at.j, finish(kept[n], at));
            }
        }
    }
    TILE_FN void send_all() {
        send([&](int n) { return n >= KEPT - left; });
        left = 0;
        loaded.thin_row.values = {};
        TILE_UNROLL for (auto &gone : kept) gone = {}; // shows the compiler that their registers are free
    }

    TILE_FN void take(const Tile<float, ROWS, COLS> &sum, Place at, const auto &ahead) {
        TILE_UNROLL for (int n = 0; n < Cut::COUNT; ++n) {
            if (n < Cut::COUNT - KEPT)
                store(c, at.row, at.col * Cut::COUNT + n, Cut::finished(sum, at, n, ahead, finish));
            else
                kept[n - (Cut::COUNT - KEPT)] = Cut::of(sum, n);
        }
        row = int(at.row), col = int(at.col), left = KEPT;
        loaded.thin_row = ahead.thin_row;
    }
};

// For a turned tile, which keeps no backlog. From the FIRST of c's rows on, which are the columns of `sum`.
template <int FIRST, int COLS, int ROWS, class C>
TILE_FN void store_turned(const Tile<float, COLS, ROWS> &sum, const C &c, Place at, auto &finish) {
    constexpr int HEIGHT = smaller(ROWS - FIRST, 64);
    Tile<float, COLS, HEIGHT> part;
    for_held<COLS, HEIGHT>([&](int r, int n) { part.held[r][n] = sum.held[r][FIRST / 4 + n]; });
    Index top = at.row * ROWS + FIRST;
    part = finish(apart(part), TurnedPatch<HEIGHT, COLS>{top, at.col});
    if constexpr (GoesByOutbox<C, COLS, COLS>) {
        need_outbox();
        c.pipeline->outbox.send_turned(c, int(top), int(at.col) * COLS, part);
    } else {
        store(swapped(c, top), at.col, 0, part);
    }
    if constexpr (FIRST + HEIGHT < ROWS)
        store_turned<FIRST + HEIGHT>(sum, c, at, finish);
}

} // namespace tile::inner
