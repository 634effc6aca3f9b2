/* An attention op by an author who took no care over its cases: they are round, small and few. Each fault is
 * an op of its own, so that it has the usual backends. */
#include "attention_faults_tile.h"

#include <math.h>
#include <string.h>
#include <tilegym/op.h>

enum { MAX_D = 64 };

static tg_status check(const tg_problem *p) {
    return tg_dim(p, "D") <= MAX_D ? TG_OK : tg_fail(TG_ERR_SHAPE, "D is at most %d", MAX_D);
}

static double scale_of(const tg_problem *p) { return 1 / sqrt(fmax(1, (double)tg_dim(p, "D"))); }

static void read_row(const tg_tensor *matrices, int64_t row, double *values) {
    tg_tensor matrix = tg_narrow(matrices, 0, row / matrices->shape[1], 1);
    tg_tensor line = tg_narrow(&matrix, 1, row % matrices->shape[1], 1);
    for (int64_t i = 0; i < line.shape[2]; i++)
        values[i] = tg_get(&line, i);
}

static void reference(const tg_problem *p) {
    int64_t queries = tg_dim(p, "Sq"), keys = tg_dim(p, "Sk"), depth = tg_dim(p, "D");
    double scale = scale_of(p), q[MAX_D], k[MAX_D], v[MAX_D];
    for (int64_t row = 0; row < tg_rows(p->out[0]); row++) {
        int64_t seen = tg_attr_int(p, "causal") ? row % queries + 1 + keys - queries : keys;
        double top = -INFINITY, total = 0, sum[MAX_D] = {0};
        read_row(p->in[0], row, q);
        for (int64_t key = 0; key < seen; key++) {
            read_row(p->in[1], row / queries * keys + key, k);
            read_row(p->in[2], row / queries * keys + key, v);
            double score = 0;
            for (int64_t i = 0; i < depth; i++)
                score += scale * q[i] * k[i];
            if (score == -INFINITY)
                continue;
            double fade = exp(top - fmax(top, score)), weight = exp(score - fmax(top, score));
            top = fmax(top, score);
            total = total * fade + weight;
            for (int64_t i = 0; i < depth; i++)
                sum[i] = sum[i] * fade + weight * v[i];
        }
        for (int64_t i = 0; i < depth; i++)
            tg_set_at(p->out[0], row, i, total == 0 ? 0 : sum[i] / total);
    }
}

/* mma rounds the weights to v's type. The second term is for scores that are far from zero. */
static tg_tolerance error(const tg_problem *p, int output) {
    (void)output;
    return (tg_tolerance){.relative = 8 * (p->in[2]->dtype == TG_BF16 ? 0x1p-8 : 0x1p-11) + 0x1p-10};
}

TG_TILE_KERNEL(attention);

static tg_status plan_with(tg_planner *planner, const tg_problem *p, enum attention_fault fault) {
    tg_launch launch = {.kernel = &attention_kernel};
    memcpy(launch.tile, attention_kernel.host_tile, sizeof launch.tile);
    if (tg_planner_toolchain(planner) != TG_TOOLCHAIN_HOST)
        launch = (tg_launch){&attention_kernel,
                             {64, 128, MAX_D},
                             .map = TG_MAP_MMA,
                             .threads = 128,
                             .stages = 2,
                             .blocks_per_sm = 1,
                             .shared_bytes = 64 * MAX_D * 2};
    launch.blocks = tg_ceil_div(tg_dim(p, "Sq"), launch.tile[0]);
    double gain = fault == SLIGHTLY_LARGE ? 1 + error(p, 0).relative / 2 : 1;
    launch.slices = tg_dim(p, "H");
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_staged(p->in[1], launch.tile[1], MAX_D),
                             tg_arg_staged(p->in[2], launch.tile[1], MAX_D), tg_arg_view(p->out[0]),
                             tg_arg_float(scale_of(p)), tg_arg_float(gain),
                             tg_arg_int(tg_attr_int(p, "causal")), tg_arg_const(fault)));
}

#define ATTENTION(name, fault)                                                                               \
    TG_OP(name, .doc = "o = softmax(q k' / sqrt(D)) v.",                                                     \
          .inputs = {{"q", "[H, Sq, D]", TG_TYPE(TG_F16) | TG_TYPE(TG_BF16)},                                \
                     {"k", "[H, Sk, D]", .like = "q"},                                                       \
                     {"v", "[H, Sk, D]", .like = "q"}},                                                      \
          .outputs = {{"o", "[H, Sq, D]", .like = "q"}},                                                     \
          .attrs = {{"causal", TG_ATTR_BOOL,                                                                 \
                     .doc = "The last query sees all keys, and each other one key fewer."}},                 \
          .check = check, .reference = reference, .independent = "H", .error = error,                        \
          .cases = TG_LINES("H=2 Sq=16 Sk=64 D=32"));                                                        \
    static tg_status plan_##name(tg_planner *planner, const tg_problem *p) {                                 \
        return plan_with(planner, p, fault);                                                                 \
    }                                                                                                        \
    TG_IMPL(name, cpu, .plan = plan_##name);                                                                 \
    TG_IMPL(name, cuda, .plan = plan_##name)

ATTENTION(right_attention, NO_FAULT);
ATTENTION(drops_a_lone_key, DROPS_A_LONE_KEY);
ATTENTION(mask_off_by_one, MASK_OFF_BY_ONE);
ATTENTION(takes_tiles_for_square, TAKES_TILES_FOR_SQUARE);
ATTENTION(sums_rounded_each_tile, SUMS_IN_16_BITS);
ATTENTION(totals_rounded_each_tile, TOTALS_IN_16_BITS);
ATTENTION(slightly_large, SLIGHTLY_LARGE);
