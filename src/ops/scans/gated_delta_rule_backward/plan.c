#include "scans/gated_delta_rule_backward/operands.h"

#include <tilegym/tiling.h>

TG_TILE_KERNEL(delta_rule_backward_chunks);
TG_TILE_KERNEL(delta_rule_states);
TG_TILE_KERNEL(delta_rule_state_gradients);
TG_TILE_KERNEL(delta_rule_pair_gradients);
TG_TILE_KERNEL(delta_rule_token_gradients);
TG_TILE_KERNEL(delta_rule_overwrite);

enum { GROUP_ROWS = 64, LEAST_CHUNK = 16, NARROW_SLAB = 32, NOTES = 3 };

/* The scratch tensors, which the kernels' files explain. */
typedef struct room {
    tg_tensor to_state, readers, to_o, to_miss, factors;
    tg_tensor states, dstates, misses, pulls;
    tg_tensor ddots, dlikeness, notes;
    tg_tensor flaws; /* a row for each scan */
    int height;      /* Dv, rounded up to the scans' blocks */
} room;

static bool is_on_host(tg_planner *planner) { return tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST; }

/* Without it the threads copy the tiles, and the addresses take many of their registers. */
static bool has_copy_engine(tg_planner *planner) { return tg_planner_target(planner)->arch == 90; }

/* tg_scan_of's chunks are too long for f32, and for a deep state beside those addresses. */
static tg_scan scan_of(tg_planner *planner, const tg_problem *p) {
    tg_scan s = tg_scan_of(planner, p, &delta_rule_states_kernel);
    bool is_tight = p->in[Q]->dtype == TG_F32 || (s.depth > 128 && !has_copy_engine(planner));
    if (is_tight && !is_on_host(planner)) {
        s.columns = GROUP_ROWS;
        s.chunk = tg_max(s.chunk / 2, LEAST_CHUNK);
    }
    return s;
}

static room room_for(const tg_scan *s) {
    const tg_problem *p = s->problem;
    tg_dtype type = p->in[Q]->dtype;
    /* The host's one tile size is the deepest, but it spends no time past a view's edge. */
    int depth = is_on_host(s->planner) ? tg_max((int)tg_dim(p, "D"), 1) : s->depth;
    room r = {.height = (int)tg_ceil_div(tg_dim(p, "Dv"), s->columns) * s->columns};
    r.to_state = tg_chunk_scratch(s, type, s->chunk, depth);
    r.readers = tg_chunk_scratch(s, type, s->chunk, depth);
    r.to_o = tg_chunk_scratch(s, type, s->chunk, s->chunk);
    r.to_miss = tg_chunk_scratch(s, type, s->chunk, s->chunk);
    r.factors = tg_chunk_scratch(s, TG_F32, 1, 2 * s->chunk);
    r.states = tg_chunk_scratch(s, type, r.height, depth);
    r.dstates = tg_chunk_scratch(s, type, r.height, depth);
    r.misses = tg_chunk_scratch(s, type, r.height, s->chunk);
    r.pulls = tg_chunk_scratch(s, type, r.height, s->chunk);
    r.ddots = r.to_o; /* the scans have then ended */
    r.dlikeness = r.to_miss;
    r.notes = tg_chunk_scratch(s, TG_F32, s->chunk, NOTES);
    r.flaws = tg_scratch(s->planner, TG_F32, 4, (int64_t[]){tg_dim(p, "B"), tg_dim(p, "H"), 2, r.height});
    return r;
}

static tg_arg turned(const tg_tensor *matrices) {
    if (!matrices)
        return tg_arg_view(NULL);
    tg_tensor view = tg_swap_axes(matrices, -1, -2);
    return tg_arg_view(&view);
}

static tg_arg flaws_of_scan(const room *r, int scan) {
    tg_tensor row = tg_narrow(&r->flaws, -2, scan, 1);
    return turned(&row);
}

static tg_arg input(const tg_scan *s, int place) { return tg_arg_tokens(s->problem->in[place], s); }
static tg_arg output(const tg_scan *s, int place) { return tg_arg_tokens(s->problem->out[place], s); }
static tg_arg result(const tg_scan *s, int place) {
    tg_arg arg = output(s, place);
    arg.is_result = true;
    return arg;
}

static tg_status plan_chunks(const tg_scan *s, const room *r) {
    return tg_plan_chunks(s, &delta_rule_backward_chunks_kernel,
                          TG_ARGS(s->q, s->k, tg_arg_result(&r->to_state), tg_arg_result(&r->readers),
                                  tg_arg_result(&r->to_o), tg_arg_result(&r->to_miss),
                                  tg_arg_view(&r->factors), input(s, G), input(s, BETA), s->offsets,
                                  tg_arg_float(scale_of(s->problem))));
}

static tg_status plan_states(const tg_scan *s, const room *r) {
    return tg_plan_scan(s, TG_ARGS(s->k, s->v, tg_arg_view(&r->to_state), tg_arg_view(&r->to_miss),
                                   tg_arg_view(&r->factors), tg_arg_result(&r->states),
                                   tg_arg_result(&r->misses), s->initial_state, flaws_of_scan(r, 0),
                                   s->offsets, tg_arg_int(r->height / s->columns)));
}

static tg_status plan_state_gradients(const tg_scan *s, const room *r) {
    const tg_problem *p = s->problem;
    tg_scan back = *s;
    back.kernel = &delta_rule_state_gradients_kernel;
    return tg_plan_scan(&back,
                        TG_ARGS(s->k, input(s, GRAD), tg_arg_view(&r->readers), tg_arg_view(&r->to_state),
                                tg_arg_view(&r->to_o), tg_arg_view(&r->factors), tg_arg_result(&r->dstates),
                                tg_arg_result(&r->pulls), turned(p->in[GRAD_FINAL_STATE]),
                                turned(p->out[DINITIAL_STATE]), flaws_of_scan(r, 1), s->offsets,
                                tg_arg_int(r->height / s->columns)));
}

/* The copy engine takes no negative stride. */
static bool runs_forwards(const tg_tensor *t) {
    for (int axis = 0; axis < t->rank; axis++)
        if (t->stride[axis] < 0)
            return false;
    return true;
}

/* The blocks of tg_plan_chunks, for a kernel that takes D a slab at a time. */
static tg_launch slab_launch(const tg_scan *s, const room *r, const tg_kernel *kernel, int blocks_per_sm) {
    const tg_problem *p = s->problem;
    int slab = has_copy_engine(s->planner) && runs_forwards(p->in[Q]) && runs_forwards(p->in[K]) &&
                       runs_forwards(p->in[GRAD])
                   ? s->chunk
                   : tg_min(s->chunk, NARROW_SLAB);
    tg_launch launch = tg_mma_launch(s->planner, kernel, TG_SIZES({{s->chunk, slab}}));
    launch.blocks = tg_dim(p, "T") ? r->ddots.shape[2] / s->chunk : 0;
    launch.slices = p->in[Q]->shape[0] * tg_dim(p, "H");
    launch.section = tg_dim(p, "H");
    launch.blocks_per_sm = blocks_per_sm;
    return launch;
}

static tg_status plan_pair_gradients(const tg_scan *s, const room *r) {
    tg_launch launch = slab_launch(s, r, &delta_rule_pair_gradients_kernel, 2);
    return tg_record(s->planner, &launch,
                     TG_ARGS(s->q, s->k, input(s, GRAD), tg_arg_view(&r->misses), tg_arg_view(&r->pulls),
                             tg_arg_result(&r->ddots), tg_arg_result(&r->dlikeness), tg_arg_view(&r->notes),
                             result(s, DV), output(s, DBETA), input(s, G), input(s, BETA), s->offsets,
                             tg_arg_int(r->height), tg_arg_float(scale_of(s->problem))));
}

static tg_status plan_token_gradients(const tg_scan *s, const room *r) {
    tg_launch launch = slab_launch(s, r, &delta_rule_token_gradients_kernel, 1);
    return tg_record(s->planner, &launch,
                     TG_ARGS(s->q, s->k, input(s, GRAD), tg_arg_view(&r->misses), tg_arg_view(&r->pulls),
                             tg_arg_view(&r->states), tg_arg_view(&r->dstates), tg_arg_view(&r->ddots),
                             tg_arg_view(&r->dlikeness), tg_arg_view(&r->notes), result(s, DQ), result(s, DK),
                             output(s, DG), input(s, BETA), s->offsets, tg_arg_int(r->height),
                             tg_arg_float(scale_of(s->problem))));
}

static tg_status plan_overwrite(const tg_scan *s, const tg_tensor *flaws) {
    const tg_problem *p = s->problem;
    tg_launch launch = tg_host_launch(&delta_rule_overwrite_kernel);
    if (!is_on_host(s->planner)) {
        launch.map = TG_MAP_ROWS;
        launch.threads = 256;
        launch.threads_per_row = 32;
    }
    launch.blocks = 1;
    launch.slices = tg_dim(p, "B") * tg_dim(p, "H");
    return tg_record(s->planner, &launch,
                     TG_ARGS(output(s, DQ), output(s, DK), output(s, DV), output(s, DG), output(s, DBETA),
                             tg_arg_view(p->out[DINITIAL_STATE]), tg_arg_view(flaws), s->offsets));
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    if (tg_dim(p, "B") == 0 || tg_dim(p, "H") == 0)
        return TG_OK;
    tg_scan s = scan_of(planner, p);
    if (tg_dim(p, "Dv") == 0) /* the forward pass has no results */
        return plan_overwrite(&s, NULL);
    room r = room_for(&s);
    TG_TRY(plan_chunks(&s, &r));
    TG_TRY(plan_states(&s, &r));
    TG_TRY(plan_state_gradients(&s, &r));
    TG_TRY(plan_pair_gradients(&s, &r));
    TG_TRY(plan_token_gradients(&s, &r));
    return plan_overwrite(&s, &r.flaws);
}

/* Not cutile, for the forward pass's reason. */
TG_IMPL(gated_delta_rule_backward, cpu, .plan = plan);
TG_IMPL(gated_delta_rule_backward, cuda, .plan = plan);
