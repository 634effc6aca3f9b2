/* Tiles for scans: a warpgroup holds 64 rows of the transposed state, which is then the left operand of mma.
 */
#include "tiling/scan_operands.h"
#include "tiling/tiling.h"

enum { GROUP_ROWS = 64, LONG_CHUNK = 64, LEAST_CHUNK = 16, LINE_BYTES = 128, SPARE_BYTES = 8192 };

tg_status tg_scan_check(const tg_problem *problem) {
    tgi_scan_operands s = tgi_scan_operands_of(problem);
    if (s.depth > TGI_MOST_SCAN_DEPTH)
        return tg_fail(TG_ERR_SHAPE, "the head size is D = %lld; the limit is %d", (long long)s.depth,
                       TGI_MOST_SCAN_DEPTH);
    if (s.offsets && s.sequences == 0 && s.tokens > 0)
        return tg_fail(TG_ERR_SHAPE, "cu_seqlens has one entry, and so no sequence for the %lld tokens",
                       (long long)s.tokens);
    return TG_OK;
}

/* Two stages, each with q, k, v, a C x D tile and a C x C one; and the output on its way out. */
static int shared_bytes(int columns, int chunk, int depth) {
    int stage = chunk * (2 * (3 * depth + columns) + LINE_BYTES);
    return 2 * stage + columns * LINE_BYTES + SPARE_BYTES;
}

/* Blocks of one warpgroup are the quickest through a sequence. Those of two fetch q and k half as often. */
static tg_launch choose_sizes(tg_planner *planner, const tg_kernel *kernel, const tgi_scan_operands *s) {
    const tg_target *target = tg_planner_target(planner);
    int depth =
        (int)tg_power_of_two_above(s->depth < TGI_MOST_SCAN_DEPTH ? s->depth : TGI_MOST_SCAN_DEPTH, 64);
    int chunk = depth > 128 ? LONG_CHUNK / 2 : LONG_CHUNK; /* a deep state leaves few registers */
    while (chunk > LEAST_CHUNK && shared_bytes(GROUP_ROWS, chunk, depth) > target->shared_bytes)
        chunk /= 2;
    tg_sizes narrow = {{GROUP_ROWS, chunk, depth}};
    tg_sizes wide = {{2 * GROUP_ROWS, LONG_CHUNK, depth}};
    if (chunk < LONG_CHUNK || s->columns <= GROUP_ROWS || target->arch != 90)
        return tg_mma_launch(planner, kernel, TG_SIZES(narrow));
    bool is_crowded = s->sequences * s->heads * tg_ceil_div(s->columns, GROUP_ROWS) > target->sm_count;
    return tg_mma_launch(planner, kernel, is_crowded ? TG_SIZES(wide, narrow) : TG_SIZES(narrow, wide));
}

/* Packed sequences each get a slice, which has all the tokens. */
static tg_tensor for_each_sequence(tg_tensor view, const tgi_scan_operands *s) {
    if (s->offsets) {
        view.shape[0] = s->sequences;
        view.stride[0] = 0;
    }
    return view;
}

tg_arg tg_arg_tokens(const tg_tensor *tensor, const tg_scan *scan) {
    if (!tensor)
        return tg_arg_view(NULL);
    tgi_scan_operands s = tgi_scan_operands_of(scan->problem);
    tg_tensor view = for_each_sequence(tg_swap_axes(tensor, 1, 2), &s);
    return view.rank == 3 ? tg_arg_column(&view) : tg_arg_view(&view);
}

static tg_arg state_arg(const tg_tensor *state) {
    if (!state)
        return tg_arg_view(NULL);
    tg_tensor turned = tg_swap_axes(state, -1, -2);
    return tg_arg_view(&turned);
}

static tg_arg offsets_arg(const tgi_scan_operands *s) {
    if (!s->offsets)
        return tg_arg_index_view(NULL);
    tg_tensor rows = *s->offsets;
    tgi_make_matrix(&rows);
    rows.shape[0] = s->heads;
    return tg_arg_index_view(&rows);
}

tg_scan tg_scan_of(tg_planner *planner, const tg_problem *problem, const tg_kernel *kernel) {
    tgi_scan_operands s = tgi_scan_operands_of(problem);
    tg_launch launch = choose_sizes(planner, kernel, &s);
    tg_scan scan = {planner, problem, kernel, launch.tile[0], launch.tile[1], .depth = launch.tile[2]};
    scan.q = tg_arg_tokens(s.q, &scan);
    scan.k = tg_arg_tokens(s.k, &scan);
    scan.v = tg_arg_tokens(s.v, &scan);
    scan.o = tg_arg_tokens(s.o, &scan);
    scan.o.is_result = true;
    scan.offsets = offsets_arg(&s);
    scan.initial_state = state_arg(s.initial);
    scan.final_state = state_arg(s.final);
    return scan;
}

static int64_t slot_count(const tg_scan *scan, const tgi_scan_operands *s) {
    return s->offsets ? s->tokens / scan->chunk + s->sequences : tg_ceil_div(s->tokens, scan->chunk);
}

tg_tensor tg_chunk_scratch(const tg_scan *scan, tg_dtype dtype, int rows, int cols) {
    tgi_scan_operands s = tgi_scan_operands_of(scan->problem);
    /* With the spare row, a lone chunk needs no variant of the kernel for a view of one row. */
    int64_t shape[] = {s.offsets ? 1 : s.sequences, s.heads, slot_count(scan, &s) * rows + (rows == 1), cols};
    return for_each_sequence(tg_scratch(scan->planner, dtype, 4, shape), &s);
}

static tg_status record(const tg_scan *scan, const tg_launch *launch, const tg_arg *args) {
    TG_TRY(tg_scan_check(scan->problem));
    if (scan->depth < tg_dim(scan->problem, "D"))
        return tg_fail(TG_ERR_ARGUMENT, "kernel %s: a scan's tiles must span D", launch->kernel->name);
    return launch->slices ? tg_record(scan->planner, launch, args) : TG_OK;
}

tg_status tg_plan_chunks(const tg_scan *scan, const tg_kernel *kernel, const tg_arg *args) {
    tgi_scan_operands s = tgi_scan_operands_of(scan->problem);
    tg_launch launch = tg_mma_launch(scan->planner, kernel, TG_SIZES({{scan->chunk, scan->depth}}));
    if (launch.tile[0] != scan->chunk || launch.tile[1] != scan->depth)
        return tg_fail(TG_ERR_ARGUMENT, "kernel %s: export it with the sizes %d and %d, which %s has",
                       kernel->name, scan->chunk, scan->depth, scan->kernel->name);
    launch.blocks = s.tokens ? slot_count(scan, &s) : 0;
    launch.slices = (s.offsets ? 1 : s.sequences) * s.heads;
    launch.section = s.heads; /* a token's heads are neighbours in memory */
    launch.blocks_per_sm = 2;
    return record(scan, &launch, args);
}

tg_status tg_plan_scan(const tg_scan *scan, const tg_arg *args) {
    tgi_scan_operands s = tgi_scan_operands_of(scan->problem);
    tg_launch launch =
        tg_mma_launch(scan->planner, scan->kernel, TG_SIZES({{scan->columns, scan->chunk, scan->depth}}));
    launch.blocks = tg_ceil_div(s.columns, scan->columns);
    launch.slices = s.sequences * s.heads;
    launch.blocks_per_sm = 1;
    return record(scan, &launch, args);
}
