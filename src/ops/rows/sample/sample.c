/* Sampling by a race: each candidate gets a random arrival time, at a rate that is its probability. */
#include "common/family.h"
#include "common/random.h"
#include "rows/argmax/argmax.h"

#include <tilegym/tiling.h>

static double logit(const tg_problem *p, int64_t row, int64_t col) {
    return fmax(tg_get_at(p->in[0], row, col), -INFINITY);
}

/* The log of a probability, less that of the greatest. */
static double score(double value, double top, double temperature) {
    return value == top ? 0 : (value - top) / temperature;
}

static double mass_above(const tg_problem *p, int64_t row, double top, double level) {
    double mass = 0, temperature = tg_attr_float(p, "temperature");
    for (int64_t col = 0; col < tg_cols(p->in[0]); col++)
        if (logit(p, row, col) > level || isnan(level))
            mass += exp(score(logit(p, row, col), top, temperature));
    return mass;
}

/* The first to arrive among the logits above `level`, or among all if that is NaN. */
static int64_t winner_above(const tg_problem *p, int64_t row, double top, double level) {
    int64_t cols = tg_cols(p->in[0]), winner = 0;
    uint64_t offset = p->in[1] ? *(const uint64_t *)p->in[1]->data : 0;
    uint64_t seed = (uint64_t)tg_attr_int(p, "seed");
    double best = -INFINITY, temperature = tg_attr_float(p, "temperature");
    for (int64_t col = 0; col < cols; col++) {
        uint64_t number = (uint64_t)(row * cols + col);
        double time = -log1p(-(random_bits(offset + number / 2, number % 2, seed) + 0.5) * 0x1p-32);
        double key = score(logit(p, row, col), top, temperature) - log(time);
        if ((logit(p, row, col) > level || isnan(level)) && key > best) {
            best = key;
            winner = col;
        }
    }
    return winner;
}

static int64_t draw(const tg_problem *p, int64_t row) {
    double top = -INFINITY;
    for (int64_t col = 0; col < tg_cols(p->in[0]); col++)
        top = fmax(top, logit(p, row, col));
    if (top == -INFINITY)
        return -1;
    double enough = tg_attr_float(p, "top_p") * mass_above(p, row, top, NAN), level = NAN;
    int64_t winner;
    do { /* one that is outside the nucleus takes all that are no likelier out of the race */
        winner = winner_above(p, row, top, level);
        level = logit(p, row, winner);
    } while (level < top && mass_above(p, row, top, level) >= enough);
    return winner;
}

static void reference(const tg_problem *p) {
    bool is_greedy = tg_attr_float(p, "temperature") == 0;
    for (int64_t row = 0, rows = tg_rows(p->in[0]); row < rows; row++)
        tg_set(p->out[0], row, (double)(is_greedy ? exact_argmax(p->in[0], row) : draw(p, row)));
}

static tg_status check(const tg_problem *p) {
    long long rows = tg_rows(p->in[0]);
    if (rows > 0 && tg_cols(p->in[0]) == 0)
        return tg_fail(TG_ERR_SHAPE, "input logits has %lld rows of length N = 0, which leave no choice",
                       rows);
    return TG_OK;
}

TG_OP(sample,
      .doc = "y = an index drawn from softmax(logits / temperature) along the last axis, among the likeliest "
             "that together reach top_p; equal logits are kept or cut together. NaN counts as -inf, and a "
             "row with nothing above -inf gives -1. Element i, in row-major order, takes number offset + i "
             "of the seed's sequence, as in dropout, so backends agree but for near ties. For a fresh draw, "
             "change the seed or advance the offset by the number of elements.",
      .inputs = {{"logits", "[..., N]", TG_FLOATS},
                 {"offset", "[]", TG_TYPE(TG_I64), .optional = true, .fill = fill_offset}},
      .outputs = {{"y", "[...]", TG_TYPE(TG_I64)}},
      .attrs = {{"temperature", TG_ATTR_FLOAT, .fallback.f = 1, .max = 1e6, .runtime = true,
                 .doc = "Divides the logits; With 0 nothing is drawn, and y is what argmax gives."},
                {"top_p", TG_ATTR_FLOAT, .fallback.f = 1, .max = 1, .runtime = true,
                 .doc = "The share of the probability that is kept."},
                TGI_SEED_ATTR},
      .check = check, .reference = reference,
      .cases = TG_LINES("batch=37 N=8,255 offset=1 top_p=0.6",
                        "dtype=f32 batch=2x3 N=255 temperature=0,0.3 top_p=0,1 seed=-12345678901",
                        "dtype=f32 batch=1 N=151936 top_p=0.9",
                        "dtype=bf16 batch=9 N=255 data=nan,masked temperature=0,1 top_p=0.8"));

TG_TILE_KERNEL(sample);

/* Each element takes so much code that the usual row tiles spill, so rows stream through a small one. */
static tg_launch launch_for(const tg_planner *planner, int64_t cols) {
    enum { HELD = 8, SHORT_ROW = 2048, TILE_IR_COLS = 1024 };
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(&sample_kernel);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR)
        return (tg_launch){.kernel = &sample_kernel, .tile = {1, TILE_IR_COLS}};
    bool is_long = cols > SHORT_ROW;
    int across = is_long ? 512 : 32, rows = is_long ? 1 : 4;
    int cluster = is_long && tg_planner_target(planner)->arch >= 90 ? 8 : 1;
    return (tg_launch){.kernel = &sample_kernel,
                       .tile = {rows, cluster * across * HELD},
                       .map = TG_MAP_ROWS,
                       .threads = rows * across,
                       .threads_per_row = across,
                       .run = 1,
                       .cluster = cluster};
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_arg args[] = {tg_arg_view(p->in[0]),      tg_arg_column(p->out[0]), tg_arg_index_view(p->in[1]),
                     tg_arg_attr("temperature"), tg_arg_attr("top_p"),     tg_arg_attr("seed"),
                     {.kind = TG_ARG_END}};
    tg_stack_rows(args);
    const tg_tensor *logits = &args[0].tensor;
    tg_launch launch = launch_for(planner, tg_cols(logits));
    launch.blocks = tg_ceil_div(logits->shape[logits->rank - 2], launch.tile[0]);
    launch.slices = tg_slice_count(logits);
    return tg_record(planner, &launch, args);
}

TG_TILE_IMPL(sample, .plan = plan);
