// The copy engine (TMA): one thread moves a tile between a mapped view and shared memory. What lies outside
// the view reads as zeros, and is not written.
#pragma once
#include <tilegym/hopper/ring.h>
#include <tilegym/tile/cuda/shared.h>

namespace tile::hopper {

// Orders this thread's writes to shared memory before reads by the copy engine or the tensor cores.
TILE_FN void fence_async_reads() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

template <class V> constexpr bool is_ragged = requires(V view) { view.edge_map; };

TILE_FN void prefetch_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}
template <AnyView V> TILE_FN void prefetch_map(const V &view) {
    if constexpr (V::MAPPED)
        prefetch_map(*view.map);
    if constexpr (is_ragged<V>)
        prefetch_map(*view.edge_map);
}

// Maps have two axes, or five with the innermost leading axis third. A broadcast axis has extent 1 there.
template <class V> TILE_FN int map_coordinate(const V &view, int from_inside) {
    int axis = V::AXES - 1 - from_inside;
    return axis < 0 || view.axis[axis].stride == 0 ? 0 : view.position[axis];
}

// A view whose loads are the first to leave the L2, if `once` says that nothing will read them again. Other
// loads carry no policy: evict_normal would nearly double the requests between the L2's halves.
template <class V> struct ReadOnce : V { bool once = true; };
template <class V> TILE_FN ReadOnce<V> read_once(const V &view, bool once = true) { return {view, once}; }

template <class V> TILE_FN bool is_read_once(const V &view) {
    if constexpr (requires { view.once; })
        return view.once;
    else
        return false;
}
TILE_FN unsigned long long evict_first() {
    unsigned long long policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    return policy;
}

#define TILE_MAP_COORDINATES(view, along, line)                                                              \
    "l"(view.map), "r"(along), "r"(line), "r"(map_coordinate(view, 0)), "r"(map_coordinate(view, 1)),        \
        "r"(map_coordinate(view, 2))

template <int PEERS, class V>
TILE_FN void load_box(void *to, const V &view, int along, int line, Barrier &done,
                      int receivers = (1 << PEERS) - 1) {
#define TILE_LOAD_BOX(rank, coordinates, suffix, last, value)                                                \
    asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes" suffix  \
                 " [%6], [%0, {" coordinates "}], [%7]" last ";" ::TILE_MAP_COORDINATES(view, along, line),  \
                 "r"(shared_address(to)), "r"(shared_address(&done)), value                                  \
                 : "memory")
#define TILE_LOAD_ANY_BOX(...)                                                                               \
    if constexpr (PEERS > 1)                                                                                 \
        TILE_LOAD_BOX(__VA_ARGS__, ".multicast::cluster", ", %8", "h"((unsigned short)receivers));           \
    else if (is_read_once(view))                                                                             \
        TILE_LOAD_BOX(__VA_ARGS__, ".L2::cache_hint", ", %8", "l"(evict_first()));                           \
    else                                                                                                     \
        TILE_LOAD_BOX(__VA_ARGS__, "", "", "n"(0))
    if constexpr (V::AXES == 0) {
        TILE_LOAD_ANY_BOX("2d", "%1, %2");
    } else {
        TILE_LOAD_ANY_BOX("5d", "%1, %2, %3, %4, %5");
    }
#undef TILE_LOAD_ANY_BOX
#undef TILE_LOAD_BOX
}

// The top left pixel of a convolution's window. It may lie in the padding.
struct Corner {
    int image, row, col;
};

// For a view InWindows: one line of channels from each of BOX windows, beginning with that at `corner`. Each
// gives its pixel so far `below` and `beside` its corner. The windows run on through lines and images.
template <class V>
TILE_FN void load_pixels(void *to, const V &view, int channel, Corner corner, int below, int beside,
                         Barrier &done) {
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};"
                 :
                 : "r"(shared_address(to)), "l"(view.map), "r"(channel), "r"(corner.col), "r"(corner.row),
                   "r"(corner.image), "r"(shared_address(&done)), "h"((unsigned short)beside),
                   "h"((unsigned short)below)
                 : "memory");
}

// With ADDS, the box is added to what the view holds, atomically.
template <bool ADDS = false, class V>
TILE_FN void store_box(const V &view, int along, int line, const void *from) {
    static_assert(V::ALIGNED, "the copy engine writes whole 16-byte chunks, even past the end of a line");
#define TILE_STORE_BOX(kind, rank, how, coordinates)                                                         \
    asm volatile("cp" kind ".async.bulk.tensor." rank ".global.shared::cta" how                              \
                 ".bulk_group [%0, {" coordinates "}], [%6];" ::TILE_MAP_COORDINATES(view, along, line),     \
                 "r"(shared_address(from))                                                                   \
                 : "memory")
    if constexpr (ADDS && V::AXES == 0)
        TILE_STORE_BOX(".reduce", "2d", ".add", "%1, %2");
    else if constexpr (ADDS)
        TILE_STORE_BOX(".reduce", "5d", ".add", "%1, %2, %3, %4, %5");
    else if constexpr (V::AXES == 0)
        TILE_STORE_BOX("", "2d", "", "%1, %2");
    else
        TILE_STORE_BOX("", "5d", "", "%1, %2, %3, %4, %5");
#undef TILE_STORE_BOX
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}
#undef TILE_MAP_COORDINATES

// A plain run of bytes, which needs no map. The addresses and the size are multiples of 16.
TILE_FN void load_bytes(void *to, const void *from, int bytes, Barrier &done) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 :
                 : "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(&done))
                 : "memory");
}

// Waits until all but the latest PENDING of this thread's store_box calls have read their shared memory.
template <int PENDING> TILE_FN void await_box_reads() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

// The first `rows` x `cols` of a stage. The copy engine takes five times as long over a line outside the
// view as over one inside, so a kernel that needs no zeros there does better to leave out what it can:
// whole boxes and panels, and every line if the view is ragged. Those parts keep what they held.
//
// A ragged view's tiles must begin at multiples of BOX, and want all their lines up to the view's end. Else
// other bytes arrive than were expected, and the kernel hangs.
template <class S, class V> struct Wanted {
    static_assert(!(is_ragged<V> && V::RANGED), "the edge map fits only the end of the whole view");
    int lines, width;

    TILE_FN Wanted(int rows = S::ROWS, int cols = S::COLS)
        : lines(S::ROW_MAJOR ? rows : cols), width(S::ROW_MAJOR ? cols : rows) {}
    TILE_FN int bytes() const {
        static_assert(V::BOX > 0, "tg_arg_staged must name this view's tile");
        constexpr int GRAIN = is_ragged<V> ? 1 : V::BOX;
        return (lines + GRAIN - 1) / GRAIN * GRAIN * ((width + S::PANEL_WIDTH - 1) / S::PANEL_WIDTH) *
               LINE_BYTES;
    }
};

// Fills a stage from the element (row, col) on; wanted.bytes() arrive at `done`. With PEERS above 1, that
// many thread blocks want the same tile: each fetches the `nth` share of the lines, and sends it to the ranks
// in the mask `receivers`. By default that is the whole cluster.
template <int PEERS = 1, class S, class V>
TILE_FN void load_tile(const S &stage, const V &view, int row, int col, Barrier &done,
                       int nth = cluster_rank(), int receivers = (1 << PEERS) - 1, Wanted<S, V> wanted = {}) {
    constexpr int SHARE = S::LINES / PEERS;
    static_assert(SHARE % larger(V::BOX, 1) == 0,
                  "tg_arg_staged must name this tile, or one thread block's share of it");
    int box = V::BOX;
    if constexpr (V::BOX == 0)
        box = view.box();
    row += top_row(view);
    int first_line = S::ROW_MAJOR ? row : col, first_along = S::ROW_MAJOR ? col : row;
    int share = PEERS > 1 ? nth * SHARE : 0;
    TILE_UNROLL for (int along = 0; along < S::WIDTH; along += S::PANEL_WIDTH) {
#pragma unroll(V::BOX ? SHARE : 1)
        for (int line = 0; line < SHARE; line += box) {
            char *to = stage.base + S::unpermuted_offset(share + line, along);
            int lines_left = wanted.lines - share - line;
            V from = view;
            if constexpr (is_ragged<V>)
                from.map = lines_left < V::BOX ? view.edge_map : view.map;
            if (lines_left > 0 && along < wanted.width)
                load_box<PEERS>(to, from, first_along + along, first_line + share + line, done, receivers);
        }
    }
}

// `threads` threads together zero a stage's lines from `first` up to `end`. A barrier among its readers must
// follow.
template <class S>
TILE_FN void zero_lines(const S &stage, int first, int thread, int threads, int end = S::LINES) {
#pragma unroll 1
    for (int offset = first * LINE_BYTES + thread * 16; offset < end * LINE_BYTES; offset += threads * 16) {
        TILE_UNROLL for (int panel = 0; panel < S::PANELS; ++panel) {
            *reinterpret_cast<Packet<int, 4> *>(stage.base + panel * S::PANEL_BYTES + offset) = {};
        }
    }
    fence_async_reads();
}

} // namespace tile::hopper
