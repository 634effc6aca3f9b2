/* The launches of top_k_tile.cc. */
#include "rows/top_k/runs.h"

#include <string.h>
#include <tilegym/tiling.h>

TG_TILE_KERNEL(order_runs);
TG_TILE_KERNEL(merge_runs);

enum { WARP = 32, THREADS = 128, HELD = 16, MOST_PICKED = 32, LONGEST_RUN = 2048, LEAST_SHRINKING = 4 };

typedef struct elements {
    tg_tensor values, indices;
    bool has_indices;
} elements;

typedef struct job {
    tg_planner *planner;
    const tg_problem *p;
    elements left;    /* what the launches so far have kept */
    elements room[2]; /* scratch, which they write by turns */
    int steps;
} job;

/* Each launch keeps no more than the one before, so the first two set the scratch's size. */
static elements room_for(job *work, int64_t cols) {
    const tg_tensor *x = work->p->in[0];
    elements *room = &work->room[work->steps % 2];
    if (work->steps++ < 2) {
        int64_t shape[TG_MAX_RANK];
        memcpy(shape, x->shape, sizeof shape);
        shape[x->rank - 1] = cols;
        room->values = tg_scratch(work->planner, x->dtype, x->rank, shape);
        room->indices = tg_scratch(work->planner, tg_cols(x) <= INT32_MAX ? TG_I32 : TG_I64, x->rank, shape);
    }
    elements part = {room->values, room->indices, true};
    part.values.shape[x->rank - 1] = part.indices.shape[x->rank - 1] = cols;
    return part;
}

/* Sets a kernel's first four arguments, for a launch that keeps `kept` of every `span` elements. Gives
 * whether it is the last, and so writes the outputs. */
static bool advance(job *work, int64_t span, int64_t kept, tg_arg *args) {
    int64_t cols = tg_cols(&work->left.values), rest = cols % span;
    bool is_last = cols <= span;
    elements next = is_last ? (elements){*work->p->out[0], *work->p->out[1], true}
                            : room_for(work, cols / span * kept + (rest < kept ? rest : kept));
    args[0] = tg_arg_view(&work->left.values);
    args[1] = tg_arg_index_view(work->left.has_indices ? &work->left.indices : NULL);
    args[2] = tg_arg_view(&next.values);
    args[3] = tg_arg_index_view(&next.indices);
    tg_stack_rows(args);
    work->left = next;
    return is_last;
}

/* A warp picks a few elements fastest. More are sorted, by as many threads as the run needs. */
static tg_launch runs_launch(const tg_planner *planner, int64_t cols, int64_t wanted) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(&order_runs_kernel);
    int longest = wanted <= MOST_PICKED ? WARP * HELD : LONGEST_RUN;
    int width = cols < longest ? (int)tg_power_of_two_above(cols, WARP) : longest;
    int across = tg_max(WARP, width / HELD);
    return (tg_launch){.kernel = &order_runs_kernel,
                       .tile = {THREADS / across, width, wanted < width ? (int)wanted : width},
                       .map = TG_MAP_ROWS,
                       .threads = THREADS,
                       .threads_per_row = across,
                       .run = wanted <= MOST_PICKED ? 1 : tg_min(8, width / across)};
}

static tg_status record(tg_planner *planner, tg_launch launch, const tg_arg *args) {
    const tg_tensor *x = &args[0].tensor;
    launch.blocks =
        tg_ceil_div(x->shape[x->rank - 2], launch.tile[0]) * tg_ceil_div(tg_cols(x), launch.tile[1]);
    launch.slices = tg_slice_count(x);
    return tg_record(planner, &launch, args);
}

tg_status tgi_plan_ordering(tg_planner *planner, const tg_problem *p) {
    if (tg_element_count(p->out[0]) == 0)
        return TG_OK;
    job work = {planner, p, .left.values = *p->in[0]};
    tg_arg descending = tg_arg_const((int32_t)tg_attr_int(p, "descending"));
    int64_t wanted = tg_power_of_two_above(tg_cols(p->out[0]), 1), kept, span;
    bool is_done;
    do {
        tg_launch launch = runs_launch(planner, tg_cols(&work.left.values), wanted);
        span = launch.tile[1];
        kept = wanted < span ? wanted : span;
        tg_arg args[7] = {[4] = tg_arg_int(kept), descending};
        is_done = advance(&work, span, kept, args);
        TG_TRY(record(planner, launch, args));
    } while (!is_done && kept * LEAST_SHRINKING <= span);
    while (!is_done) {
        int64_t length = kept;
        kept = wanted < 2 * length ? wanted : 2 * length;
        tg_arg args[8] = {[4] = tg_arg_int(__builtin_ctzll((uint64_t)length)), tg_arg_int(kept), descending};
        is_done = advance(&work, 2 * length, kept, args);
        tg_launch launch = tg_tile_launch(planner, &merge_runs_kernel, TG_SIZES({{1, 512}}), args);
        launch.run = 1; /* neighbours then look at the same elements */
        TG_TRY(record(planner, launch, args));
    }
    return TG_OK;
}
