// What a block keeps from one staged loop, and one job, to the next. It lives in registers, and each view
// that the entry point passes points at it.
#pragma once
#include <tilegym/tile/cuda/pipeline/launch.h>
#include <tilegym/tile/cuda/shared.h>
#if TILE_REPLAY
#include <tilegym/hopper/outbox.h>
#endif

namespace tile::inner {

constexpr int RINGS = TILE_STREAM_RING(TILE_VIEWS);

struct Layout {
    tile_schedule schedule;
    tile_ring rings[RINGS];
};

// Leaves a name in the machine code, and no instruction: see launch.h.
template <int KIND, int RING, int SIZE> TILE_FN void need() {
#ifdef TILE_PORTABLE
    asm volatile("// tile_needs_%0_%1_%2_" ::"n"(KIND), "n"(RING), "n"(SIZE));
#else
    asm volatile("{\n.const .b8 tile_needs_%0_%1_%2_ = 0;\n}" ::"n"(KIND), "n"(RING), "n"(SIZE));
#endif
}

// A call, as in assert_that, would serialise the products. A branch to __trap would lose the consumers the
// registers that they have gained.
TILE_FN void trap_if(bool fails) {
    asm volatile("{\n.reg .pred fails;\nsetp.ne.b32 fails, %0, 0;\n@fails brkpt;\n}" ::"r"(int(fails)));
}

#if TILE_REPLAY
// The last pieces of a finished tile. They wait here, and leave between the steps of the next product.
struct Backlog {
    static constexpr int MOST = 4;
    hopper::Piece pieces[MOST] = {};
    int count = 0, sent = 0;
    int top = 0, left = 0; // of the first in the whole view; the others lie to its right
    unsigned position[3] = {};
};
#endif

struct Pipeline {
    Layout layout;
    struct {
        int stage;    // the next to use
        unsigned lap; // its parity
    } at[RINGS];
    // A ring of held tiles has two stages at most, and is seldom used, so one word serves several.
    unsigned holds[(RINGS + 7) / 8] = {};
#if TILE_REPLAY
    hopper::Outbox<> outbox;
    Backlog backlog;
    Index memo[4] = {}; // where the last job's search ended
    unsigned ticket = 0;
    bool has_ticket = false, is_out_of_jobs = false, has_fetched = false, takes_turns = false,
         has_exchanged = false;
#endif

    TILE_FN explicit Pipeline(const Layout &given)
        : layout(given)
#if TILE_REPLAY
          ,
          outbox(dynamic_shared() + given.rings[TILE_OUTBOX_RING].origin, given.rings[TILE_OUTBOX_RING].end)
#endif
    {
        TILE_UNROLL for (int ring = 0; ring < RINGS; ++ring) at[ring] = {layout.rings[ring].first, 0};
    }

    // Counts a hold(), and gives the count before it: 0, 1, 2, 3, 4, and then 1 to 4 again and again.
    template <int RING> TILE_FN unsigned count_hold() {
        constexpr int SHIFT = RING % 8 * 4;
        unsigned before = holds[RING / 8] >> SHIFT & 15;
        holds[RING / 8] += (before == 4 ? -3u : 1u) << SHIFT;
        return before;
    }

    template <int RING> TILE_FN char *memory_of(int stage) const {
        return dynamic_shared() + layout.rings[RING].origin + stage * layout.rings[RING].stride;
    }
};

// As one role has it. That the role is a type spares the compiler the other's code.
template <bool IS_PRODUCER> struct PipelineOf : Pipeline { using Pipeline::Pipeline; };

// The NUMBER-th view of a launch.
template <class V, int NUMBER_, bool FOR_PRODUCER_> struct Piped : V {
    static constexpr int NUMBER = NUMBER_;
    static constexpr bool FOR_PRODUCER = FOR_PRODUCER_;
    Pipeline *pipeline;

    TILE_FN int box() const { return pipeline->layout.rings[TILE_STREAM_RING(NUMBER)].box; }
};

template <int NUMBER, class V, bool IS_PRODUCER>
TILE_FN Piped<V, NUMBER, IS_PRODUCER> piped(V view, PipelineOf<IS_PRODUCER> &pipeline) {
    return {view, &pipeline};
}

} // namespace tile::inner
