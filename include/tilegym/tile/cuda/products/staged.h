// The staged loop, and held tiles. On Hopper a producer fetches them by the copy engine, if that can address
// their views. Otherwise the block's own threads copy them, some steps ahead.
#pragma once
#include <tilegym/tile/cuda/pipeline/pipeline.h>
#if TILE_HOPPER
#include <tilegym/hopper/tma.h>
#endif
#if TILE_REPLAY
#include <tilegym/tile/cuda/pipeline/feed.h>
#endif

namespace tile {
namespace inner {

constexpr int STAGES = TILE_STAGES;

// Whether the copy engine can fill a stage S, or each of SHARES parts of it, from a view V.
template <class S, class V, int SHARES = 1> TILE_FN constexpr bool can_feed() {
    if constexpr (V::MAPPED && keeps_order<S, V> && S::STARTS_ALIGNED)
        return V::BOX == 0 ? S::LINES % 8 == 0 || S::LINES == 1 : S::LINES / SHARES % larger(V::BOX, 1) == 0;
    else
        return false;
}

#if TILE_HOPPER
// One thread starts to copy tile (i, j), whose bytes then arrive at `filled`.
template <class S, class V>
TILE_FN void fetch(const S &tile, hopper::Barrier &filled, const V &view, Index i, Index j) {
    if constexpr (V::BOX == 0)
        need<TILE_NEEDS_BOX, TILE_STREAM_RING(V::NUMBER), S::LINES>();
    hopper::load_tile(tile, view, int(i) * S::ROWS, int(j) * S::COLS, filled);
}
#endif

template <class S, class V> TILE_FN constexpr bool is_fed() {
#if TILE_REPLAY
    return can_feed<S, V>();
#else
    return false;
#endif
}

// at(k) gives step k's view, and its tile there.
template <class V> struct Source {
    V view;
    Index i, j;
};
template <int ROWS, int COLS, class V, class At> struct Stream {
    using Stage = StageOf<V, ROWS, COLS>;
    static constexpr bool IS_FED = is_fed<Stage, V>(), IS_MAPPED = can_feed<Stage, V>() && !V::RANGED;
    static constexpr int RING = TILE_STREAM_RING(V::NUMBER);
    V view;
    At at;

    TILE_FN void copy(const Stage &tile, Index k) const {
        auto from = at(view, k);
        copy_with_threads(tile, from.view, from.i, from.j);
    }
};

struct Across {
    Index i;
    template <class V> TILE_FN Source<V> operator()(const V &view, Index k) const { return {view, i, k}; }
};
struct Down {
    Index j;
    template <class V> TILE_FN Source<V> operator()(const V &view, Index k) const { return {view, k, j}; }
};
template <class Pick> struct Picked {
    Pick pick;
    template <class V> TILE_FN Source<V> operator()(const V &view, Index k) const {
        auto [n, i, j] = pick(k);
        return {slice(view, n), i, j};
    }
};

template <int ROWS, int COLS, class V, class RowsAt, class TileAt> struct GatheredStream {
    static_assert(ROWS % 8 == 0, "gathered() takes a multiple of 8 rows");
    using T = typename V::Element;
    using Stage = SharedTile<T, ROWS, COLS, true>;
    static constexpr bool IS_FED = false, IS_MAPPED = false;
    static constexpr bool ALIGNED =
        V::ALIGNED && V::ORDER == Order::rows && COLS * sizeof(T) % LINE_BYTES == 0;
    V view;
    RowsAt rows_at;
    TileAt tile_at;

    TILE_FN void copy(const Stage &tile, Index k) const {
        auto rows = rows_at(k);
        Index left = tile_at(k) * COLS, row_bytes = view.row_stride * Index(sizeof(T));
        if (sizeof(ElementOf<decltype(rows)>) == 4 && row_bytes == int(row_bytes)) {
            auto end = unsigned(view.rows > 0x7fffffff ? 0x80000000 : view.rows);
            copy_rows(tile, rows, left, end, [&](const T *column, unsigned row) {
                asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(column) : "r"(row), "r"(int(row_bytes)));
                return column;
            });
        } else {
            copy_rows(tile, cast<Index>(rows), left, (unsigned long long)view.rows,
                      [&](const T *column, Index row) { return column + row * view.row_stride; });
        }
    }

    // Four threads hold a row's index. Eight copy two rows, so that each request is for a whole line.
    template <class Row>
    TILE_FN void copy_rows(const Stage &tile, const auto &rows, Index left, Row end, auto address) const {
        constexpr int CHUNK = ALIGNED ? 16 / sizeof(T) : 1;
        for_held<ROWS, 1>([&](int r, int) {
            TILE_UNROLL for (int below = 0; below < 2; ++below) {
                Row row = __shfl_sync(ALL_LANES, Row(pick(rows, r, 0)), below * 4, 8);
                if (!has_row<ROWS>(r))
                    continue;
                int own = lane() % 8 * CHUNK, line = (first_row<ROWS>() & ~1) + below;
                const T *from = address(view.at(0, left + own), row);
#pragma unroll(ALIGNED ? COLS : 1)
                for (int first = 0; first < COLS; first += 8 * CHUNK) {
                    int col = first + own;
                    bool is_there =
                        (unsigned long long)(left + col) < (unsigned long long)view.cols && row < end;
                    T *to = tile.at(line, col) + row_step(r) * Stage::PANEL_WIDTH;
                    if constexpr (ALIGNED)
                        copy_chunk(to, from + first, is_there);
                    else if (col < COLS)
                        *to = is_there ? from[first * view.col_stride] : T{};
                }
            }
        });
    }
};

// Ends the threads' own copies: all but the latest PENDING groups are then there for the whole block to read.
template <int PENDING> TILE_FN void await_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#if TILE_HOPPER
    hopper::fence_async_reads();
#endif
    sync_block();
}
TILE_FN void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Calls visit(tiles...) with the streams' tiles in a stage, where they lie one after another.
template <class... Streams, class Visit> TILE_FN void with_tiles(char *memory, Visit visit) {
    auto next = [&]<class S>(S tile) {
        tile.base = memory;
        memory += S::BYTES;
        return tile;
    };
    struct InOrder { // braces evaluate their arguments from left to right
        TILE_FN InOrder(Visit &visit, typename Streams::Stage... tiles) { visit(tiles...); }
    };
    InOrder{visit, next(typename Streams::Stage{})...};
}

#if TILE_REPLAY
template <class Body, class First, class... Rest>
TILE_FN void staged_by_producer(Index first, Index last, Body body, const First &a, const Rest &...rest) {
    constexpr int BYTES = (First::Stage::BYTES + ... + Rest::Stage::BYTES);
    need<TILE_NEEDS_STREAM, First::RING, BYTES>();
    Feed<First::RING> ring(*a.view.pipeline);
#pragma unroll 1
    for (int k = int(first); k < int(last); ++k) { // the copy engine counts in 32 bits
        int stage = is_producer() ? ring.claim((First::Stage::MOVED_BYTES + ... + Rest::Stage::MOVED_BYTES))
                                  : ring.take();
        auto prepare = [&](const auto &tile, const auto &stream) {
            auto from = stream.at(stream.view, k);
            if (is_producer())
                fetch(tile, barriers_of(stage).filled, from.view, from.i, from.j);
            else
                trim(tile, from.view, from.i);
        };
        with_tiles<First, Rest...>(ring.memory(stage), [&](const auto &tile, const auto &...tiles) {
            prepare(tile, a), (prepare(tiles, rest), ...);
            body(Index(k), tile, tiles...);
        });
        if (!is_producer())
            ring.release(stage);
    }
}
#endif

// The barrier of step k both publishes its stage and frees that of step k - 1.
template <class Body, class... Streams>
TILE_FN void staged_by_threads(Pipeline &pipeline, Index first, Index last, Body body,
                               const Streams &...streams) {
    constexpr int BYTES = (Streams::Stage::BYTES + ...);
    need<TILE_NEEDS_COPIES, TILE_COPIED_RING, BYTES>();
    auto memory = [&](int stage) { return pipeline.memory_of<TILE_COPIED_RING>(0) + stage * BYTES; };
    int stage = 0;
    for (Index k = first - (STAGES - 1); k < last; ++k) {
        if (k >= first && !is_producer())
            await_copies<STAGES - 2>();
        if (Index ahead = k + (STAGES - 1); ahead < last && !is_producer()) {
            with_tiles<Streams...>(memory(stage),
                                   [&](const auto &...tiles) { (streams.copy(tiles, ahead), ...); });
        }
        if (!is_producer())
            commit_copies();
        stage = stage + 1 == STAGES ? 0 : stage + 1;
        if (k >= first)
            with_tiles<Streams...>(memory(stage), [&](const auto &...tiles) { body(k, tiles...); });
    }
    sync_block();
}

} // namespace inner

template <int ROWS, int COLS, AnyView V>
TILE_FN inner::Stream<ROWS, COLS, V, inner::Across> across(V view, Index i) {
    return {view, {i}};
}
template <int ROWS, int COLS, AnyView V>
TILE_FN inner::Stream<ROWS, COLS, V, inner::Down> down(V view, Index j) {
    return {view, {j}};
}

template <int ROWS, int COLS, AnyView V, class Pick>
TILE_FN inner::Stream<ROWS, COLS, V, inner::Picked<Pick>> picked(V view, Pick pick) {
    return {view, {pick}};
}

template <int ROWS, int COLS, AnyView V, class RowsAt, class TileAt>
TILE_FN inner::GatheredStream<ROWS, COLS, V, RowsAt, TileAt> gathered(V view, RowsAt rows_at,
                                                                      TileAt tile_at) {
    return {view, rows_at, tile_at};
}

// A held tile lasts until the next that takes its ring.
template <int ROWS, int COLS, AnyView V, class... Earlier>
TILE_FN StageOf<V, ROWS, COLS> hold(const V &view, Index i, Index j, const Earlier &...) {
    static_assert(sizeof...(Earlier) <= TILE_MOST_STACKED, "hold() names at most six earlier tiles");
    using namespace inner;
    using Stage = StageOf<V, ROWS, COLS>;
    constexpr int NAMED = sizeof...(Earlier);
    constexpr int RING = NAMED ? TILE_STACKED_RINGS + NAMED - 1 : TILE_HELD_RING(V::NUMBER);
    need<TILE_NEEDS_HELD, RING, Stage::BYTES>();
    const tile_ring &stages = view.pipeline->layout.rings[RING];
#if TILE_REPLAY
    Feed<RING> ring(*view.pipeline);
    if (is_producer()) {
        int stage = ring.claim(is_fed<Stage, V>() ? Stage::MOVED_BYTES : 0);
        if constexpr (is_fed<Stage, V>())
            fetch(Stage{ring.memory(stage)}, barriers_of(stage).filled, view, i, j);
        return {ring.memory(stage)};
    }
    unsigned count = view.pipeline->template count_hold<RING>(), is_double = stages.end - stages.first - 1;
    if (count > 0)
        ring.release(stages.first + (~count & is_double));
    int stage = stages.first + (count & is_double);
    barriers_of(stage).filled.wait(count >> is_double & 1);
    Stage tile{ring.memory(stage)};
    if constexpr (is_fed<Stage, V>()) {
        trim(tile, view, i);
        return tile;
    }
    if (count > 0)
        sync_block(); // the ring has seen to this, but racecheck cannot follow it
#else
    if (view.pipeline->template count_hold<RING>() > 0)
        sync_block();
    Stage tile{view.pipeline->template memory_of<RING>(stages.first)};
#endif
    copy_with_threads(tile, view, i, j);
    commit_copies();
    await_copies<0>();
    return tile;
}

template <class Body, class First, class... Rest>
TILE_FN void run_staged(Index first, Index last, Body body, const First &a, const Rest &...rest) {
#if TILE_REPLAY
    if constexpr ((First::IS_FED && ... && Rest::IS_FED))
        inner::staged_by_producer(first, last, body, a, rest...);
    else
#endif
        inner::staged_by_threads(*a.view.pipeline, first, last, body, a, rest...);
}

} // namespace tile
