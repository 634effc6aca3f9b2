/* The launches of sample_tile.cc. */
#include "rows/common/groups.h"
#include "rows/sample/settings.h"

TG_TILE_KERNEL(sample);
TG_TILE_KERNEL(greatest_logits);
TG_TILE_KERNEL(list_contenders);
TG_TILE_KERNEL(sample_contenders);

/* Each element of a race takes so much code that the usual row tiles spill, so rows stream through a small
 * one. */
enum { HELD = 8, LONGEST_SHORT_ROW = 2048, TILE_IR_COLS = 1024, SUMMARY_COLS = 4, USUAL_TOP_K = 64 };

#define SETTINGS(p)                                                                                          \
    tg_arg_column((p)->in[TGI_TEMPERATURES]), tg_arg_column((p)->in[TGI_TOP_PS]),                            \
        tg_arg_column((p)->in[TGI_TOP_KS]), tg_arg_column((p)->in[TGI_MIN_PS]),                              \
        tg_arg_column((p)->in[TGI_PENALTIES]), tg_arg_attr("temperature"), tg_arg_attr("top_p"),             \
        tg_arg_int(tgi_top_k(p)), tg_arg_attr("min_p"), tg_arg_attr("repetition_penalty")
/* What both kernels that run a race begin with. */
#define RACE(p)                                                                                              \
    tg_arg_view((p)->in[TGI_LOGITS]), tg_arg_index_view((p)->in[TGI_SEEN]), SETTINGS(p),                     \
        tg_arg_index_view((p)->in[TGI_OFFSET]), row_offsets(p), tg_arg_attr("seed"),                         \
        tg_arg_column((p)->out[0]), spare_bits(p)

typedef struct contenders {
    tg_tensor groups, summary;
    int size; /* of a group */
} contenders;

static tg_arg row_offsets(const tg_problem *p) {
    return p->in[TGI_ROW_OFFSETS] ? tg_arg_column(p->in[TGI_ROW_OFFSETS]) : tg_arg_index_view(NULL);
}
/* A penalised logit has all the bits of a float. */
static tg_arg spare_bits(const tg_problem *p) {
    return tg_arg_const(p->in[TGI_SEEN] ? 0 : tgi_spare_key_bits(p->in[TGI_LOGITS]->dtype));
}

static tg_status plan_short_rows(tg_planner *planner, const tg_problem *p) {
    enum { ROWS = 4, WARP = 32 };
    tg_launch launch = {.kernel = &sample_kernel,
                        .tile = {ROWS, WARP * HELD, tgi_digit_bits(planner)},
                        .map = TG_MAP_ROWS,
                        .threads = ROWS * WARP,
                        .threads_per_row = WARP,
                        .run = 1};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        launch = tg_host_launch(launch.kernel);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR)
        launch = (tg_launch){.kernel = launch.kernel, .tile = {1, TILE_IR_COLS, tgi_digit_bits(planner)}};
    return tgi_record_along_rows(planner, launch, launch.tile[0], 1, TGI_ARGS(RACE(p)));
}

/* Runs the races of the rows that have from `fewest` to `most` groups on their lists. */
static tg_status plan_races(tg_planner *planner, const tg_problem *p, const contenders *listed, int cluster,
                            int64_t fewest, int64_t most) {
    enum { THREADS = 256 };
    tg_launch launch = {.kernel = &sample_contenders_kernel,
                        .tile = {cluster * THREADS * HELD, tgi_digit_bits(planner)},
                        .map = TG_MAP_ROWS,
                        .threads = THREADS,
                        .threads_per_row = THREADS,
                        .run = HELD,
                        .cluster = cluster};
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST)
        launch = tg_host_launch(launch.kernel);
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR)
        launch = (tg_launch){.kernel = launch.kernel, .tile = {TILE_IR_COLS, tgi_digit_bits(planner)}};
    return tgi_record_along_rows(
        planner, launch, 1, 1,
        TGI_ARGS(RACE(p), tg_arg_index_view(&listed->groups), tg_arg_index_view(&listed->summary),
                 tg_arg_int(__builtin_ctz((unsigned)listed->size)), tg_arg_int(fewest), tg_arg_int(most),
                 tg_arg_const(tg_cols(p->in[TGI_LOGITS]) % 2 == 0)));
}

static tg_status plan_lists(tg_planner *planner, const tg_problem *p, contenders *listed) {
    const tg_tensor *logits = p->in[TGI_LOGITS];
    int64_t cols = tg_cols(logits), k = p->in[TGI_TOP_KS] ? cols : tgi_top_k(p);
    /* Where k leaves no group out, large groups are the quickest to list. */
    tg_launch launch = tgi_maxima_launch(planner, &greatest_logits_kernel, cols,
                                         k < cols / (2 * TGI_LEAST_GROUP) ? k : USUAL_TOP_K);
    listed->size = launch.tile[1];
    int64_t count = tgi_group_count(cols, listed->size);
    tg_tensor maxima = tgi_scratch_rows(planner, logits, TG_I32, count);
    listed->groups = tgi_scratch_rows(planner, logits, tgi_index_type(count), count);
    listed->summary = tgi_scratch_rows(planner, logits, TG_I64, SUMMARY_COLS);
    TG_TRY(tgi_record_along_rows(planner, launch, 1, tg_ceil_div(count, launch.tile[0]),
                                 TGI_ARGS(tg_arg_view(logits), tg_arg_index_view(p->in[TGI_SEEN]),
                                          tg_arg_column(p->in[TGI_TEMPERATURES]),
                                          tg_arg_column(p->in[TGI_PENALTIES]), tg_arg_attr("temperature"),
                                          tg_arg_attr("repetition_penalty"), tg_arg_index_view(&maxima))));
    return tgi_record_along_rows(
        planner, tgi_counting_launch(planner, &list_contenders_kernel, tg_rows(logits), count), 1, 1,
        TGI_ARGS(tg_arg_index_view(&maxima), tg_arg_index_view(&listed->groups), SETTINGS(p),
                 tg_arg_index_view(&listed->summary), spare_bits(p)));
}

/* One block is quickest for a short list, and a cluster for a long one. Ties can make any list long. The
 * number of rows has no say, so that a row's sums are the same alone as in a batch. */
static tg_status plan_long_rows(tg_planner *planner, const tg_problem *p) {
    enum { MOST_FOR_ONE_BLOCK = 16384, CLUSTER = 8 };
    contenders listed;
    TG_TRY(plan_lists(planner, p, &listed));
    int64_t all = tg_cols(&listed.groups), few = MOST_FOR_ONE_BLOCK / listed.size;
    if (all <= few || tg_planner_toolchain(planner) != TG_TOOLCHAIN_NVRTC ||
        tg_planner_target(planner)->arch < 90)
        return plan_races(planner, p, &listed, 1, 0, all);
    if (!p->in[TGI_TOP_KS] && tgi_top_k(p) > few)
        return plan_races(planner, p, &listed, CLUSTER, 0, all);
    TG_TRY(plan_races(planner, p, &listed, 1, 0, few));
    return plan_races(planner, p, &listed, CLUSTER, few + 1, all);
}

tg_status tgi_plan_sample(tg_planner *planner, const tg_problem *p) {
    if (tg_cols(p->in[TGI_LOGITS]) > UINT32_MAX && (p->in[TGI_TOP_KS] || tg_attr_given(p, "top_k")))
        return tg_decline(planner, "with top_k, it takes rows of fewer than 2^32 logits");
    return tg_cols(p->in[TGI_LOGITS]) > LONGEST_SHORT_ROW ? plan_long_rows(planner, p)
                                                          : plan_short_rows(planner, p);
}
