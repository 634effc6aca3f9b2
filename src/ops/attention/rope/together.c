#include "attention/rope/together.h"

#include "common/family.h"
#include <tilegym/tiling.h>

TG_TILE_KERNEL(rope_together);
TG_TILE_KERNEL(rope_by_token);

enum { Q, Q_OUT, K, K_OUT, COS, SIN, SECTIONS, OPERANDS, HALVES = 2 * OPERANDS };
enum { MOST_HEADS_PER_BLOCK = 8, BLOCKS_PER_SM = 32 };

/* Interleaved pairs have no high half. */
static tg_arg half_of(const tg_problem *p, const tg_tensor *tensor, int operand, bool is_high) {
    bool interleaved = tgi_is_interleaved(p);
    if (!tensor || (interleaved && is_high))
        return operand == SECTIONS ? tg_arg_index_view(NULL) : tg_arg_view(NULL);
    int64_t angles = tg_dim(p, "R"), width = !interleaved ? angles / 2 : operand < COS ? 2 * angles : angles;
    tg_tensor half = tg_narrow(tensor, -1, is_high ? width : 0, width);
    if (operand != SECTIONS)
        return tg_arg_view(&half);
    tg_tensor column = tg_arg_column(&half).tensor, row = tg_swap_axes(&column, 0, 1);
    return tg_arg_index_view(&row);
}

static void split_operands(const tg_problem *p, tg_arg *args) {
    const tg_tensor *operands[OPERANDS] = {p->in[0], p->out[0], p->in[1], p->out[1],
                                           p->in[2], p->in[3],  p->in[4]};
    for (int n = 0; n < HALVES; n++)
        args[n] = half_of(p, operands[n / 2], n / 2, n % 2);
}

static int tile_cols(const tg_problem *p, const tg_tensor *half) {
    return tg_min(tgi_is_interleaved(p) ? 128 : 64,
                  (int)tg_power_of_two_above(tg_cols(half) < 128 ? tg_cols(half) : 128, 32));
}

/* [B, heads, S, R] as [B, S, heads, R], and the angles with one row in place of the heads. */
static void make_tokens_slices(tg_tensor *view, int operand) {
    if (operand < COS) {
        *view = tg_swap_axes(view, 1, 2);
    } else {
        tg_tensor column = tg_arg_column(view).tensor;
        *view = tg_swap_axes(&column, -2, -1);
    }
    tg_merge_axes(&view, 1, 2); /* each axis fewer saves the kernel a division */
}

static void split_by_token(const tg_problem *p, tg_arg *args) {
    split_operands(p, args);
    for (int n = 0; n < 2 * SECTIONS; n++)
        if (!args[n].absent)
            make_tokens_slices(&args[n].tensor, n / 2);
}

bool tgi_suits_rope_by_token(const tg_planner *planner, const tg_problem *p) {
    enum { LEAST_HEADS = 12, LEAST_TOKENS_PER_SM = 16 };
    tg_arg args[HALVES + 1] = {0};
    split_by_token(p, args);
    return tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && tgi_have_aligned_rows(args) &&
           tg_dim(p, "Hq") + tg_dim(p, "Hkv") >= LEAST_HEADS &&
           tg_dim(p, "B") * tg_dim(p, "S") >=
               (int64_t)tg_planner_target(planner)->sm_count * LEAST_TOKENS_PER_SM;
}

/* A block is one warp, since every row of threads looks up the same angles. Where sections make that costly,
 * shorter runs leave each thread fewer. */
tg_status tgi_plan_rope_by_token(tg_planner *planner, const tg_problem *p) {
    enum { THREADS = 32, HEADS = 8 };
    tg_arg args[HALVES + 4] = {[HALVES] = tg_arg_const(tgi_is_rope_backward(p)),
                               tg_arg_const((int32_t)tg_dim(p, "M")),
                               tg_arg_int(tg_dim(p, "B") * tg_dim(p, "S"))};
    split_by_token(p, args);
    const tg_tensor *q = &args[0].tensor;
    int cols = tile_cols(p, q), run = tg_min(tg_row_run_length(args), p->in[4] ? 4 : 8);
    tg_launch launch = {.kernel = &rope_by_token_kernel,
                        .tile = {HEADS, cols},
                        .blocks = tg_ceil_div(tg_cols(q), cols),
                        .slices = tg_slice_count(q),
                        .map = TG_MAP_ROWS,
                        .threads = THREADS,
                        .threads_per_row = cols / run,
                        .run = run};
    return tg_record(planner, &launch, args);
}

/* A tile's rows are positions, or sequences if there are more of those. */
tg_status tgi_plan_rope_together(tg_planner *planner, const tg_problem *p) {
    tg_arg args[HALVES + 9] = {0};
    split_operands(p, args);
    for (int n = 0; n < 2 * SECTIONS; n++)
        if (!args[n].absent && tg_dim(p, "B") > tg_dim(p, "S"))
            args[n].tensor = tg_swap_axes(&args[n].tensor, n / 2 < COS ? 0 : -3, -2);
    const tg_tensor *q = &args[0].tensor;
    int64_t q_heads = tg_dim(p, "Hq"), k_heads = tg_dim(p, "Hkv"), outer = q->shape[0];
    int cols = tile_cols(p, q);
    tg_launch launch =
        tg_tile_launch(planner, &rope_together_kernel, TG_SIZES({{cols > 32 ? 16 : 32, cols}}), args);
    launch.blocks = tg_ceil_div(q->shape[2], launch.tile[0]) * tg_ceil_div(tg_cols(q), launch.tile[1]);
    /* Heads that take turns in one block read their angles once. Each block must still be one of very many.
     */
    int64_t group = MOST_HEADS_PER_BLOCK, tiles = launch.blocks * outer * (q_heads + k_heads);
    while (group > 1 && tiles / group < (int64_t)tg_planner_target(planner)->sm_count * BLOCKS_PER_SM)
        group /= 2;
    launch.slices = outer * (tg_ceil_div(q_heads, group) + tg_ceil_div(k_heads, group));
    const tg_arg numbers[] = {tg_arg_const(tgi_is_rope_backward(p)),
                              tg_arg_int(q_heads),
                              tg_arg_int(k_heads),
                              tg_arg_int(group),
                              tg_arg_int(outer),
                              tg_arg_const((int32_t)tg_dim(p, "M")),
                              tg_arg_float(tgi_rope_factor(p, 0)),
                              tg_arg_float(tgi_rope_factor(p, 1))};
    for (size_t n = 0; n < sizeof numbers / sizeof *numbers; n++)
        args[HALVES + n] = numbers[n];
    return tiles > 0 ? tg_record(planner, &launch, args) : TG_OK;
}
