#include "common/family.h"
#include "hyper_connections/hyper_mix/mixing.h"

enum { GRAD, X, MIX, BRANCH, POST };
enum { DX, DMIX, DBRANCH, DPOST };
enum { WARP = 32, MOST_THREADS = 128, THREADS_PER_SM = 512, LEAST_STEPS = 2 };
enum { HELD_STREAMS = 4, MOST_HELD_ROWS = 8, MOST_HELD_ELEMENTS = 32 /* of grad, in a thread */ };

static tg_status check(const tg_problem *p) {
    long long made = tg_dim(p, "M");
    if (made > TGI_MOST_STREAMS)
        return tg_fail(TG_ERR_SHAPE, "grad has M = %lld streams; expected at most %d", made,
                       TGI_MOST_STREAMS);
    if ((p->out[DBRANCH] || p->out[DPOST]) && !p->in[BRANCH])
        return tg_fail(TG_ERR_ARGUMENT, "the outputs dbranch and dpost need the inputs branch and post");
    return tgi_check_mixing(p, p->in[BRANCH], p->in[POST]);
}

/* The gradient of `streams` rows for each token. The branch is one more stream, whose weights are post. */
static void set_stream_gradients(const tg_problem *p, const tg_tensor *weights, int64_t streams,
                                 const tg_tensor *result) {
    int64_t made = tg_dim(p, "M"), cols = tg_dim(p, "C");
    for (int64_t i = 0; result && i < tg_element_count(result); i++) {
        int64_t token = i / cols / streams, stream = i / cols % streams;
        double sum = 0;
        for (int64_t row = token * made; row < (token + 1) * made; row++)
            sum += tg_get(weights, row * streams + stream) * tg_get_at(p->in[GRAD], row, i % cols);
        tg_set(result, i, sum);
    }
}

static void set_weight_gradients(const tg_problem *p, const tg_tensor *x, int64_t streams,
                                 const tg_tensor *result) {
    int64_t made = tg_dim(p, "M"), cols = tg_dim(p, "C");
    for (int64_t i = 0; result && i < tg_element_count(result); i++) {
        int64_t row = i / streams, token = row / made;
        double sum = 0;
        for (int64_t col = 0; col < cols; col++)
            sum += tg_get_at(p->in[GRAD], row, col) * tg_get_at(x, token * streams + i % streams, col);
        tg_set(result, i, sum);
    }
}

static void reference(const tg_problem *p) {
    set_stream_gradients(p, p->in[MIX], tg_dim(p, "N"), p->out[DX]);
    set_stream_gradients(p, p->in[POST], 1, p->out[DBRANCH]);
    set_weight_gradients(p, p->in[X], tg_dim(p, "N"), p->out[DMIX]);
    set_weight_gradients(p, p->in[BRANCH], 1, p->out[DPOST]);
}

/* Where the streams' gradients are alike, a whole row can cancel, and leave the roundings of its terms. */
static tg_tolerance error(const tg_problem *p, int output) {
    if (output == DMIX || output == DPOST)
        return (tg_tolerance){.relative = tg_sum_error((double)tg_dim(p, "C"))};
    double terms = (double)tg_dim(p, "M");
    double largest_term = tgi_largest(p->in[GRAD]) * tgi_largest(p->in[output == DX ? MIX : POST]);
    return (tg_tolerance){tg_sum_error(terms), 0x1p-24 * terms * largest_term};
}

TG_OP(hyper_mix_backward, .doc = "The gradients of hyper_mix's inputs. M and N are at most 32.",
      .inputs = {{"grad", "[..., M, C]", TG_FLOATS},
                 {"x", "[..., N, C]", .like = "grad"},
                 {"mix", "[..., M, N]", TG_TYPE(TG_F32), "x"},
                 {"branch", "[..., C]", .like = "x", .optional = true},
                 {"post", "[..., M]", TG_TYPE(TG_F32), "x", .optional = true}},
      .outputs = {{"dx", "[..., N, C]", .like = "x", .optional = true},
                  {"dmix", "[..., M, N]", TG_TYPE(TG_F32), "mix", .optional = true},
                  {"dbranch", "[..., C]", .like = "x", .optional = true},
                  {"dpost", "[..., M]", TG_TYPE(TG_F32), "post", .optional = true}},
      .check = check, .reference = reference, .splits = "... M C", .independent = "...", .error = error,
      .cases = TG_LINES("batch=5 N=4 C=72 M=4 branch=1 post=1 dx=1 dmix=1 dbranch=1 dpost=1",
                        "dtype=bf16 batch=2x3 N=3 C=263 M=1,5 mix.dtype=f32 dx=1 dmix=1",
                        "dtype=bf16 batch=2 N=6 C=2056 M=4,7 branch=1 post=1 dx=1 dmix=1 dbranch=1 dpost=1",
                        "dtype=f32 batch=2 N=9 C=8 M=9 branch=1 post=1 dx=1 dmix=1 dbranch=1 dpost=1"),
      .large_cases = TG_LINES("dtype=bf16 batch=131073 N=4 C=4096 M=4 dx=1 dmix=1"));

TG_TILE_KERNEL(hyper_mix_backward);

/* A block fetches its weights and joins its sums once, so it should have a few steps. */
static tg_launch launch_of(const tg_planner *planner, const tg_problem *p) {
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        return tg_host_launch(&hyper_mix_backward_kernel);
    tg_tensor grad = *p->in[GRAD], x = *p->in[X];
    int64_t made = tg_dim(p, "M");
    int rows = made <= 1 ? 1 : made <= MOST_HELD_ROWS / 2 ? MOST_HELD_ROWS / 2 : MOST_HELD_ROWS;
    int run = tg_min(tg_run_length((tg_tensor *[]){&grad, &x}, 2), MOST_HELD_ELEMENTS / rows);
    int threads = MOST_THREADS;
    while (threads > WARP && tg_cols(&x) < (int64_t)threads * tg_max(run, 4) * LEAST_STEPS)
        threads /= 2;
    bool is_light = tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && run > 1 && rows < MOST_HELD_ROWS;
    return (tg_launch){.kernel = &hyper_mix_backward_kernel,
                       .tile = {rows, threads * tg_max(run, 4)},
                       .map = TG_MAP_ROWS,
                       .threads = threads,
                       .threads_per_row = threads,
                       .run = run,
                       .blocks_per_sm = is_light ? THREADS_PER_SM / threads : 0};
}

/* These gradients are a mixing of grad's rows, by the transposed weights. */
static tg_status plan_streams_apart(tg_planner *planner, const tg_problem *p) {
    tg_tensor turned = tg_swap_axes(p->in[MIX], -1, -2);
    if (p->out[DX])
        TG_TRY(tgi_plan_mixing(planner, p->in[GRAD], &turned, NULL, NULL, p->out[DX]));
    if (!p->out[DBRANCH])
        return TG_OK;
    tg_tensor post = tgi_arg_row(p->in[POST]).tensor, dbranch = tgi_arg_row(p->out[DBRANCH]).tensor;
    return tgi_plan_mixing(planner, p->in[GRAD], &post, NULL, NULL, &dbranch);
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_launch launch = launch_of(planner, p);
    int64_t blocks = tg_ceil_div(tg_dim(p, "M"), launch.tile[0]);
    bool holds_all = blocks == 1;
    if (!holds_all)
        TG_TRY(plan_streams_apart(planner, p));
    launch.slices = tg_slice_count(p->in[GRAD]);
    launch.blocks = launch.slices && (holds_all || p->out[DMIX] || p->out[DPOST]) ? blocks : 0;
    launch.blocks *= tg_max(1, (int)tg_ceil_div(tg_dim(p, "N"), HELD_STREAMS));
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[GRAD]), tg_arg_view(p->in[X]), tg_arg_view(p->in[MIX]),
                             tgi_arg_row(p->in[BRANCH]), tg_arg_column(p->in[POST]),
                             tg_arg_view(holds_all ? p->out[DX] : NULL), tg_arg_view(p->out[DMIX]),
                             tgi_arg_row(holds_all ? p->out[DBRANCH] : NULL), tg_arg_column(p->out[DPOST])));
}

TG_TILE_IMPL(hyper_mix_backward, .plan = plan);
