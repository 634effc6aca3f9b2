/* Plans norm_backward_tile.cc. The number of parts follows the machine, so the workspace stays at a few
 * MB. */
#include "norms/common/norm_backward.h"

#include <tilegym/tiling.h>

TG_TILE_KERNEL(norm_backward);
TG_TILE_KERNEL(sum_columns);

enum { THREADS_PER_SM = 512, MAX_CLUSTER = 8, COLS_PER_THREAD = 16, HELD = 32 };
enum { HOST_PARTS = 64, MOST_SHARE_ELEMENTS = 1 << 20, TILE_IR_WIDEST = 4096 };
enum { GRAD, X, MEAN, RSTD, GRAD_X, DX, WEIGHT, END }; /* norm_backward's first arguments */

typedef struct job {
    tg_planner *planner;
    tg_arg args[END + 1];
    int64_t cols, rows, slices; /* rows in each slice */
    int run;
    bool on_host;
} job;

static int64_t at_most(int64_t count, int64_t most) { return count < most ? count : most; }

/* As many parts as are wanted and have rows to take, and at least one, which then writes zeros. */
static int64_t count_parts(const job *work, int tile_rows, int64_t wanted) {
    int64_t parts = at_most(work->slices * tg_ceil_div(work->rows, tile_rows), wanted);
    return parts > 0 ? parts : 1;
}

/* All threads stand side by side, so that each keeps its columns' shares to itself. */
static tg_launch rows_launch(const job *work) {
    if (work->on_host)
        return tg_host_launch(&norm_backward_kernel);
    bool tile_ir = tg_planner_toolchain(work->planner) == TG_TOOLCHAIN_TILE_IR;
    bool clusters = !tile_ir && tg_planner_target(work->planner)->arch >= 90;
    int widest = tile_ir ? TILE_IR_WIDEST : COLS_PER_THREAD * THREADS_PER_SM * (clusters ? MAX_CLUSTER : 1);
    int width = (int)at_most(tg_power_of_two_above(work->cols, 64), widest);
    int across = tg_max(width < 512 ? 32 : 64, width / COLS_PER_THREAD),
        cluster = tg_max(1, across / THREADS_PER_SM);
    /* Anything but the plain case needs more addresses, and would spill with two rows. */
    bool plain = work->run > 1 && work->cols <= width && cluster == 1 && work->slices == 1;
    int held = plain ? HELD : COLS_PER_THREAD;
    return (tg_launch){.kernel = &norm_backward_kernel,
                       .tile = {tg_min(4, held * across / width), width},
                       .map = TG_MAP_ROWS,
                       .threads = across / cluster,
                       .run = tg_min(work->run, width / across),
                       .cluster = cluster,
                       .blocks_per_sm = tile_ir ? 0 : THREADS_PER_SM / (across / cluster),
                       .rows_fit = work->cols <= width};
}

static tg_launch columns_launch(const job *work, int width) {
    tg_launch launch = {.kernel = &sum_columns_kernel,
                        .tile = {4096 / width, width},
                        .map = TG_MAP_ROWS,
                        .threads = 256,
                        .threads_per_row = work->run == 1 ? tg_min(width, 32) : width / 4,
                        .run = tg_min(4, work->run)};
    if (work->on_host)
        launch = tg_host_launch(&sum_columns_kernel);
    launch.blocks = tg_ceil_div(work->cols, launch.tile[1]);
    return launch;
}

/* Where the parts put their shares of an output. */
static tg_arg shares_of(const job *work, const tg_tensor *output, int64_t parts) {
    if (!output || parts == 1)
        return tg_arg_view(output);
    tg_tensor shares = tg_scratch(work->planner, TG_F32, 2, (int64_t[]){parts, work->cols});
    return tg_arg_view(&shares);
}

static tg_status add_shares(const job *work, tg_arg shares, const tg_tensor *output, int64_t parts) {
    if (!output || parts == 1)
        return TG_OK;
    tg_launch launch = columns_launch(work, 16); /* there is little to read, so many blocks share it */
    tg_arg none = tg_arg_view(NULL), one = tg_arg_int(1);
    return tg_record(work->planner, &launch,
                     TG_ARGS(shares, none, none, none, none, tg_arg_view(output), one, one));
}

static tg_status record_rows(const job *work, tg_launch launch, tg_arg weight_shift, tg_arg dweight,
                             tg_arg dbias) {
    const tg_arg *args = work->args;
    return tg_record(work->planner, &launch,
                     TG_ARGS(args[GRAD], args[X], args[MEAN], args[RSTD], args[GRAD_X], args[DX],
                             args[WEIGHT], dweight, dbias, weight_shift, tg_arg_int(work->slices),
                             tg_arg_int(launch.blocks)));
}

static tg_status record_columns(const job *work, tg_launch launch, tg_arg dweight, tg_arg dbias) {
    const tg_arg *args = work->args;
    return tg_record(work->planner, &launch,
                     TG_ARGS(args[GRAD], args[X], args[MEAN], args[RSTD], dweight, dbias,
                             tg_arg_int(work->slices), tg_arg_int(launch.slices)));
}

static job job_for(tg_planner *planner, const tgi_norm_gradients *t) {
    job work = {.planner = planner,
                .args = {tg_arg_view(t->grad), tg_arg_view(t->x), tg_arg_column(t->mean),
                         tg_arg_column(t->rstd), tg_arg_view(t->grad_x), tg_arg_view(t->dx),
                         tg_arg_view(t->weight)},
                .on_host = tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST};
    tg_stack_rows(work.args);
    const tg_tensor *grad = &work.args[GRAD].tensor;
    work.cols = tg_cols(grad);
    work.rows = grad->shape[grad->rank - 2];
    work.slices = tg_slice_count(grad);
    work.run = tg_row_run_length(work.args);
    return work;
}

tg_status tgi_plan_norm_backward(tg_planner *planner, tgi_norm_gradients operands) {
    job work = job_for(planner, &operands);
    tg_launch rows = rows_launch(&work), columns = columns_launch(&work, 64);
    bool fused = work.cols <= rows.tile[1], has_shares = operands.dweight || operands.dbias;
    int64_t resident =
        work.on_host ? HOST_PARTS
                     : tg_planner_target(planner)->sm_count * THREADS_PER_SM / (rows.threads * rows.cluster);
    rows.blocks = count_parts(&work, rows.tile[0], fused && has_shares ? resident : INT32_MAX / MAX_CLUSTER);
    columns.slices =
        count_parts(&work, columns.tile[0], at_most(HOST_PARTS, MOST_SHARE_ELEMENTS / work.cols));

    int64_t parts = fused ? rows.blocks : columns.slices;
    tg_arg dweight = shares_of(&work, operands.dweight, parts),
           dbias = shares_of(&work, operands.dbias, parts);
    tg_arg none = tg_arg_view(NULL), shift = tg_arg_attr("weight_shift");
    if (has_shares && !fused) /* first, since dx may lie over an input */
        TG_TRY(record_columns(&work, columns, dweight, dbias));
    TG_TRY(record_rows(&work, rows, shift, fused ? dweight : none, fused ? dbias : none));
    TG_TRY(add_shares(&work, dweight, operands.dweight, parts));
    return add_shares(&work, dbias, operands.dbias, parts);
}
