/* rope and mrope, and their backwards, which apply the transposed matrix. */
#include "attention/rope/together.h"
#include "common/family.h"

#include <stdlib.h>
#include <tilegym/tiling.h>

static tg_status check(const tg_problem *p) {
    long long r = tg_dim(p, "R"), d = tg_dim(p, "D");
    if (tgi_is_interleaved(p) && 2 * r > d)
        return tg_fail(TG_ERR_SHAPE,
                       "cos and sin have R = %lld columns, one for each interleaved pair; expected at most "
                       "half of D = %lld",
                       r, d);
    if (!tgi_is_interleaved(p) && (r % 2 != 0 || r > d))
        return tg_fail(TG_ERR_SHAPE,
                       "cos and sin have R = %lld columns; expected an even number, at most D = %lld", r, d);
    return TG_OK;
}

/* `position` counts through B and S. */
static double angle_at(const tg_problem *p, const tg_tensor *angles, int64_t position, int64_t col) {
    if (!p->in[4])
        return tg_get_at(angles, position, col);
    double table = tg_get(p->in[4], col);
    if (table < 0 || table >= (double)angles->shape[0])
        return NAN;
    return tg_get_at(angles, (int64_t)table * angles->shape[1] * angles->shape[2] + position, col);
}

static void rotate(const tg_problem *p, const tg_tensor *x, const tg_tensor *y, double factor) {
    const tg_tensor *cosines = p->in[2], *sines = p->in[3];
    int64_t heads = x->shape[1], length = x->shape[2], pairs = tgi_turned_columns(p) / 2;
    bool backward = tgi_is_rope_backward(p), interleaved = tgi_is_interleaved(p);
    for (int64_t row = 0, rows = tg_rows(x); row < rows; row++) {
        int64_t position = row / (heads * length) * length + row % length;
        for (int64_t pair = 0; pair < pairs; pair++) {
            int64_t low_col = interleaved ? 2 * pair : pair, high_col = low_col + (interleaved ? 1 : pairs);
            int64_t high_angle = interleaved ? pair : high_col;
            double low = factor * tg_get_at(x, row, low_col), high = factor * tg_get_at(x, row, high_col);
            double sin_low = angle_at(p, sines, position, pair),
                   sin_high = angle_at(p, sines, position, high_angle);
            tg_set_at(y, row, low_col,
                      low * angle_at(p, cosines, position, pair) + high * (backward ? sin_high : -sin_low));
            tg_set_at(y, row, high_col,
                      high * angle_at(p, cosines, position, high_angle) +
                          low * (backward ? -sin_low : sin_high));
        }
        for (int64_t col = 2 * pairs; col < tg_cols(x); col++)
            tg_set_at(y, row, col, factor * tg_get_at(x, row, col));
    }
}

static void reference(const tg_problem *p) {
    for (int i = 0; i < 2; i++)
        rotate(p, p->in[i], p->out[i], tgi_rope_factor(p, i));
}

TG_TILE_KERNEL(rope);
TG_TILE_KERNEL(rope_rest);
TG_TILE_KERNEL(copy);

enum { X, Y, COS, SIN, OPERANDS, HALVES = 2 * OPERANDS };
enum { MOST_HEADS_PER_BLOCK = 4, ROWS_PER_SM = 128, LAUNCH_BOUND_ELEMENTS = 1 << 20 };

/* cos or sin as [B, heads, S, R], the same for every head. */
static tg_tensor for_each_head(const tg_tensor *angles, int64_t heads) {
    tg_tensor repeated = *angles;
    repeated.rank = 4;
    for (int axis = 3; axis > 1; axis--) {
        repeated.shape[axis] = angles->shape[axis - 1];
        repeated.stride[axis] = angles->stride[axis - 1];
    }
    repeated.shape[1] = heads;
    repeated.stride[1] = 0;
    return repeated;
}

/* Heads share their angles, which leaves registers for up to four rows a thread. */
static tg_launch gpu_launch(const tg_tensor *half, int run, bool rows_are_heads) {
    int cols = tg_cols(half) <= 32 ? 32 : 64, across = tg_min(32, cols / run);
    int threads = 64, rows = threads / across * (run == 1 ? 4 : 1);
    if (rows_are_heads) {
        int64_t heads = half->shape[half->rank - 2];
        rows = heads % 32 == 0 ? 32 : heads > 8 ? 16 : 8;
        threads = tg_max(32, across * rows / 4);
    }
    return (tg_launch){.kernel = &rope_kernel,
                       .tile = {rows, cols},
                       .map = TG_MAP_ROWS,
                       .threads = threads,
                       .threads_per_row = across,
                       .run = run};
}

/* Heads that take turns in one block read their angles once. Each block must still be one of very many. */
static int64_t heads_per_block(const tg_planner *planner, const tg_tensor *x) {
    int64_t group = MOST_HEADS_PER_BLOCK,
            most = tg_rows(x) / ROWS_PER_SM / (tg_planner_target(planner)->sm_count + 1);
    while (group > 1 && (x->shape[1] % group != 0 || group > most))
        group--;
    return group;
}

/* A tile's rows are positions or heads, whichever lie closer together in memory. */
static bool has_rows_of_heads(const tg_tensor *y) {
    return y->shape[2] < 16 || (y->shape[1] > 1 && llabs(y->stride[1]) < llabs(y->stride[2]));
}

static tg_status plan_rotation(tg_planner *planner, const tg_problem *p, const tg_tensor *x,
                               const tg_tensor *y) {
    int64_t heads = x->shape[1], half = tg_dim(p, "R") / 2;
    bool rows_are_heads = has_rows_of_heads(y), backward = tgi_is_rope_backward(p);
    tg_tensor operands[OPERANDS] = {*x, *y, for_each_head(p->in[2], heads), for_each_head(p->in[3], heads)};
    int64_t group = rows_are_heads || heads == 0 ? 1 : heads_per_block(planner, x);
    tg_arg args[HALVES + 4] = {
        [HALVES] = tg_arg_float(backward ? -1 : 1), tg_arg_const(rows_are_heads), tg_arg_int(group)};
    tg_tensor *views[HALVES];
    for (int i = 0; i < HALVES; i++) {
        bool is_high = i % 2 != (backward && i / 2 == SIN); /* transposing the matrix swaps the sines */
        tg_tensor part = tg_narrow(&operands[i / 2], -1, is_high ? half : 0, half);
        if (rows_are_heads)
            part = tg_swap_axes(&part, 1, 2);
        args[i] = tg_arg_view(&part);
        views[i] = &args[i].tensor;
        tg_merge_axes(&views[i], 1, 2); /* each axis fewer saves the kernel a division */
    }
    tg_launch launch = tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST
                           ? tg_host_launch(&rope_kernel)
                           : gpu_launch(views[0], tg_run_length(views, HALVES), rows_are_heads);
    launch.blocks =
        tg_ceil_div(x->shape[rows_are_heads ? 1 : 2], launch.tile[0]) * tg_ceil_div(half, launch.tile[1]);
    launch.slices = tg_slice_count(views[0]) / group;
    return tg_element_count(x) > 0 ? tg_record(planner, &launch, args) : TG_OK;
}

/* Large plain calls take a launch each for q and k, if its tiles can follow their memory. */
static tg_status plan(tg_planner *planner, const tg_problem *p) {
    int64_t turned = tgi_turned_columns(p), rest = tg_dim(p, "D") - turned;
    bool is_plain = !tgi_is_interleaved(p) && !p->in[4];
    bool changes_layout = has_rows_of_heads(p->in[0]) && !has_rows_of_heads(p->out[0]);
    bool by_token = (!is_plain || changes_layout) && tgi_suits_rope_by_token(planner, p);
    bool together = by_token || !is_plain ||
                    tg_element_count(p->in[0]) + tg_element_count(p->in[1]) <= LAUNCH_BOUND_ELEMENTS;
    if (together)
        TG_TRY(by_token ? tgi_plan_rope_by_token(planner, p) : tgi_plan_rope_together(planner, p));
    for (int i = 0; i < 2; i++) {
        tg_tensor from = tg_narrow(p->in[i], -1, turned, rest), to = tg_narrow(p->out[i], -1, turned, rest);
        if (!together)
            TG_TRY(plan_rotation(planner, p, p->in[i], p->out[i]));
        TG_TRY(tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(&from), tg_arg_view(&to))));
    }
    return TG_OK;
}

static tg_status plan_fp8(tg_planner *planner, const tg_problem *p) {
    int64_t turned = tgi_turned_columns(p), rest = tg_dim(p, "D") - turned;
    TG_TRY(tgi_plan_rope_together(planner, p));
    for (int i = 0; i < 2; i++) {
        tg_tensor from = tg_narrow(p->in[i], -1, turned, rest), to = tg_narrow(p->out[i], -1, turned, rest);
        TG_TRY(tg_plan_elementwise(
            planner, &rope_rest_kernel,
            TG_ARGS(tg_arg_view(&from), tg_arg_view(&to), tg_arg_float(tgi_rope_factor(p, i)))));
    }
    return TG_OK;
}

static void fill_sections(const tg_problem *p, const tg_tensor *sections, uint64_t seed) {
    tgi_fill_indices(sections, tg_dim(p, "M"), seed);
}

// clang-format off
#define HEADS(q, k) {q, "[B, Hq, S, D]", TG_FLOATS}, {k, "[B, Hkv, S, D]", .like = (q)}
#define ANGLES(shape, q) \
    {"cos", shape, TG_TYPE(TG_F32), q, .broadcast = true}, {"sin", shape, TG_TYPE(TG_F32), q, .broadcast = true}
#define SECTIONS {"sections", "[R]", TG_INDICES, .fill = fill_sections}
#define INTERLEAVED \
    {"interleaved", TG_ATTR_BOOL, \
     .doc = "Column i of cos and sin turns columns 2i and 2i + 1, as multiplying by the complex number " \
            "cos + i sin does. So 2R columns are turned."}
// clang-format on

#define ROTATION(name, q, k, q_out, k_out, ...)                                                              \
    TG_OP(name,                                                                                              \
          .outputs = {{q_out, "[B, Hq, S, D]", .like = (q), .in_place = (q)},                                \
                      {k_out, "[B, Hkv, S, D]", .like = (q), .in_place = (k)}},                              \
          .attrs = {INTERLEAVED}, .check = check, .reference = reference, .splits = "B S Hq,Hkv",            \
          .independent = "B Hq Hkv S", .error = tgi_elementwise_error, __VA_ARGS__);                         \
    TG_TILE_IMPL(name, .plan = plan)

#define ROPE(name, q, k, q_out, k_out, description, ...)                                                     \
    ROTATION(name, q, k, q_out, k_out, .doc = (description),                                                 \
             .inputs = {HEADS(q, k), ANGLES("[B, S, R]", q)},                                                \
             .cases = TG_LINES("B=2 Hq=3 Hkv=1 S=19 D=64 R=64,32,6", "B=1 Hq=35 Hkv=32 S=2 D=144 R=144",     \
                               "B=2 Hq=2 Hkv=2 S=3 D=7 R=2 cos.shape=1x3x2 sin.shape=3x2",                   \
                               "dtype=bf16 B=2 Hq=12 Hkv=9 S=3001 D=16 R=16",                                \
                               "dtype=bf16 B=113 Hq=35 Hkv=32 S=1 D=144 R=144",                              \
                               "dtype=bf16 B=1 Hq=5 Hkv=3 S=19 D=144 R=72,5 interleaved=1",                  \
                               "dtype=bf16 B=1 Hq=9 Hkv=3 S=2400 D=8 R=4 interleaved=1",                     \
                               "B=1 Hq=2 Hkv=1 S=3 D=128 R=128 cos.dtype=f32 sin.dtype=f32"),                \
             .large_cases = TG_LINES("dtype=bf16 B=5 Hq=32 Hkv=1 S=104860 D=128 R=128"), __VA_ARGS__)

#define MROPE(name, q, k, q_out, k_out, description, ...)                                                    \
    ROTATION(name, q, k, q_out, k_out, .doc = (description),                                                 \
             .inputs = {HEADS(q, k), ANGLES("[M, B, S, R]", q), SECTIONS},                                   \
             .cases = TG_LINES("B=2 Hq=3 Hkv=1 S=9 D=32 R=32 M=3",                                           \
                               "dtype=bf16 B=2 Hq=9 Hkv=3 S=1200 D=16 R=16 M=3",                             \
                               "dtype=f32 B=3 Hq=2 Hkv=1 S=2 D=15 R=6 M=2 interleaved=0,1"),                 \
             __VA_ARGS__)

ROPE(rope, "q", "k", "q_out", "k_out",
     "Rotates the first R columns of each head, as Hugging Face does: with those split into halves, x = "
     "(low, high) becomes x * cos + (-high, low) * sin. R is even, and the other columns are copied.",
     .backward = "rope_backward grad_q_out=grad_q grad_k_out=grad_k", .added = "interleaved");
ROPE(rope_backward, "grad_q", "grad_k", "dq", "dk", "The gradients of rope's q and k.",
     .added = "interleaved");

MROPE(
    mrope, "q", "k", "q_out", "k_out",
    "rope with M tables of angles, as Qwen2-VL has for time, height and width. Column i of cos and sin comes "
    "from table sections[i]; one out of range gives NaN.",
    .backward = "mrope_backward grad_q_out=grad_q grad_k_out=grad_k");
MROPE(mrope_backward, "grad_q", "grad_k", "dq", "dk", "The gradients of mrope's q and k.", );

#define DIVISOR(name)                                                                                        \
    { name, TG_ATTR_FLOAT, .min = 1e-30, .max = 1e30, .optional = true, .doc = "1 if left out." }

TG_OP(
    rope_fp8,
    .doc =
        "rope that divides q by q_scale and k by k_scale, and rounds them once, to fp8. What lies past that "
        "type's range is stored as its end.",
    .inputs = {HEADS("q", "k"), ANGLES("[B, S, R]", "q")},
    .outputs = {{"q_out", "[B, Hq, S, D]", TG_FP8S}, {"k_out", "[B, Hkv, S, D]", TG_FP8S, "q_out"}},
    .attrs = {INTERLEAVED, DIVISOR("q_scale"), DIVISOR("k_scale")}, .check = check, .reference = reference,
    .independent = "B Hq Hkv S", .error = tgi_elementwise_error,
    .cases = TG_LINES("B=2 Hq=3 Hkv=1 S=19 D=96 R=64 q_scale=0.01 k_scale=3",
                      "dtype=bf16 B=3 Hq=2 Hkv=1 S=2 D=15 R=5 interleaved=1 q_out.dtype=e5m2"));
TG_TILE_IMPL(rope_fp8, .plan = plan_fp8);
