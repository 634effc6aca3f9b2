/* Sorts the pairs of token and choice by expert, copies each pair's token to its place in that order, runs
 * the experts as two group products, and sums each token's rows. The host never learns the routing. */
#include "products/moe/layer.h"

#include "common/activation_kinds_tile.h"
#include "products/group_gemm/groups.h"

#include <math.h>
#include <tilegym/tiling.h>

TG_TILE_KERNEL(moe_count);
TG_TILE_KERNEL(moe_place);
TG_TILE_KERNEL(moe_spread);
TG_TILE_KERNEL(gated);
TG_TILE_KERNEL(moe_combine);

enum { THREADS = 256, ROUTING_SIDE = 32, ROW_TILE = 2048, LINE_BYTES = 128 };

static tg_launch launch_of(const tg_planner *planner, const tg_kernel *kernel, int rows, int cols,
                           int threads_per_row, int run) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(kernel);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR)
        return (tg_launch){.kernel = kernel, .tile = {rows, cols}};
    return (tg_launch){.kernel = kernel,
                       .tile = {rows, cols},
                       .map = TG_MAP_ROWS,
                       .threads = THREADS,
                       .threads_per_row = threads_per_row,
                       .run = run};
}

tg_status tgi_plan_routing(tg_planner *planner, const tg_tensor *ids, const tg_tensor *places,
                           const tg_tensor *ends) {
    tg_launch count = launch_of(planner, &moe_count_kernel, ROUTING_SIDE, ROUTING_SIDE, 16, 1);
    tg_launch place = launch_of(planner, &moe_place_kernel, ROUTING_SIDE, ROUTING_SIDE, 16, 1);
    int64_t side = place.tile[0], token_tiles = tg_ceil_div(ids->shape[0], side), choices = ids->shape[1],
            experts = ends->shape[0];
    /* A pair looks at its own chunk's ids, and at a count of every chunk. This makes the two about as
     * many. */
    int64_t chunk_tiles = tg_ceil_div(1 + (int64_t)sqrt((double)tg_element_count(ids)), side);
    int64_t chunks = choices * tg_ceil_div(token_tiles, chunk_tiles);
    tg_tensor below = tg_scratch(planner, places->dtype, 2, (int64_t[]){experts + 1, chunks}),
              turned = tg_swap_axes(ids, 0, 1);

    count.blocks = tg_ceil_div(experts + 1, side) * chunks;
    TG_TRY(
        tg_record(planner, &count,
                  TG_ARGS(tg_arg_index_view(&turned), tg_arg_index_view(&below), tg_arg_int(chunk_tiles))));
    place.blocks = token_tiles * choices + tg_ceil_div(experts, side);
    return tg_record(planner, &place,
                     TG_ARGS(tg_arg_index_view(ids), tg_arg_index_view(&turned), tg_arg_index_view(&below),
                             tg_arg_index_view(places), tg_arg_column(ends), tg_arg_int(chunk_tiles)));
}

tg_status tgi_plan_by_token(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args) {
    tg_tensor tokens = args[0].tensor, sorted = args[1].tensor;
    tg_launch launch =
        launch_of(planner, kernel, 1, ROW_TILE, THREADS, tg_run_length((tg_tensor *[]){&tokens, &sorted}, 2));
    launch.blocks = tokens.shape[0] * tg_ceil_div(tokens.shape[1], launch.tile[1]);
    return tg_record(planner, &launch, args);
}

/* A row for each pair, in the experts' order. */
typedef struct activations {
    tg_tensor sorted, gate_up, hidden, results;
} activations;

/* The bytes of a row that fills whole lines of the L2. */
static int64_t pitch_of(tg_dtype dtype, int64_t cols) {
    return tg_ceil_div(cols * (int64_t)tg_dtype_size(dtype), LINE_BYTES) * LINE_BYTES;
}

static tg_tensor rows_at(const tg_tensor *bytes, int64_t start, tg_dtype dtype, int64_t rows, int64_t cols) {
    tg_tensor view = tg_view((char *)bytes->data + start, dtype, bytes->device, 2, (int64_t[]){rows, cols});
    view.stride[0] = pitch_of(dtype, cols) / (int64_t)tg_dtype_size(dtype);
    return view;
}

/* Both products give f32, so that the hidden layer and y are each rounded once. The results overwrite
 * `sorted` and `gate_up`, which are spent by then. */
static activations set_aside(tg_planner *planner, tg_dtype dtype, int64_t pairs, int64_t width,
                             int64_t units) {
    int64_t hidden = pitch_of(dtype, units), sorted = pitch_of(dtype, width);
    int64_t early = sorted + pitch_of(TG_F32, 2 * units), late = pitch_of(TG_F32, width);
    tg_tensor bytes =
        tg_scratch(planner, TG_BOOL, 2, (int64_t[]){pairs, hidden + (early > late ? early : late)});
    pairs = bytes.shape[0]; /* 0 if it was refused */
    return (activations){.hidden = rows_at(&bytes, 0, dtype, pairs, units),
                         .sorted = rows_at(&bytes, pairs * hidden, dtype, pairs, width),
                         .gate_up = rows_at(&bytes, pairs * (hidden + sorted), TG_F32, pairs, 2 * units),
                         .results = rows_at(&bytes, pairs * hidden, TG_F32, pairs, width)};
}

static tg_status run_experts(tg_planner *planner, const tg_problem *p, const tg_tensor *places,
                             const activations *rows) {
    const tg_tensor *x = p->in[0], *w_gate_up = p->in[1], *w_down = p->in[2], *ids = p->in[4];
    int64_t units = tg_dim(p, "I");
    tg_tensor ends = tg_scratch(planner, places->dtype, 1, (int64_t[]){tg_dim(p, "E")});
    tg_tensor gate = tg_narrow(&rows->gate_up, 1, 0, units), up = tg_narrow(&rows->gate_up, 1, units, units);
    TG_TRY(tgi_plan_routing(planner, ids, places, &ends));
    TG_TRY(tgi_plan_by_token(planner, &moe_spread_kernel,
                             TG_ARGS(tg_arg_view(x), tg_arg_view(&rows->sorted), tg_arg_index_view(places))));
    TG_TRY(tgi_plan_groups(planner, &rows->sorted, w_gate_up, &ends, &rows->gate_up));
    TG_TRY(tg_plan_elementwise(
        planner, &gated_kernel,
        TG_ARGS(tg_arg_view(&gate), tg_arg_view(&up), tg_arg_view(&rows->hidden), tg_arg_const(TGI_SILU))));
    return tgi_plan_groups(planner, &rows->hidden, w_down, &ends, &rows->results);
}

tg_status tgi_plan_moe(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *weights = p->in[3], *ids = p->in[4], *y = p->out[0];
    int64_t pairs = tg_element_count(ids);
    tg_tensor places = tg_scratch(planner, pairs <= INT32_MAX ? TG_I32 : TG_I64, 2, ids->shape);
    activations rows = set_aside(planner, y->dtype, pairs, tg_cols(y), tg_dim(p, "I"));
    if (pairs > 0)
        TG_TRY(run_experts(planner, p, &places, &rows));
    return tgi_plan_by_token(planner, &moe_combine_kernel,
                             TG_ARGS(tg_arg_view(y), tg_arg_view(&rows.results), tg_arg_index_view(&places),
                                     tg_arg_view(weights)));
}
