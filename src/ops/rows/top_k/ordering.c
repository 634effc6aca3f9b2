/* The launches of top_k and sort. A few elements of a short row are picked one by one. Otherwise the elements
 * are sorted, and where most are not wanted, the wanted ones are chosen first. */
#include "rows/top_k/ordering.h"
#include "rows/common/groups.h"

TG_TILE_KERNEL(pick_from_runs);
TG_TILE_KERNEL(best_of_groups);
TG_TILE_KERNEL(choose_columns);
TG_TILE_KERNEL(sort_runs);
TG_TILE_KERNEL(merge_runs);

enum {
    WARP = 32,
    THREADS = 128,
    HELD = 16,
    MOST_PICKED = 32,
    PICKED_RUN = WARP * HELD,
    LONGEST_PICKED = 8192
};
enum { FEW_HELD = 4, SHORTEST_RUN = 64, MIDDLING_RUN = 1024, LONG_RUN = 4096 };

static bool is_on_host(const tg_planner *planner) {
    return tg_planner_toolchain(planner) == TG_TOOLCHAIN_HOST;
}
static tg_arg direction(const tg_problem *p) { return tg_arg_const((int32_t)tg_attr_int(p, "descending")); }
static tg_arg spare_bits(const tg_tensor *x) { return tg_arg_const(tgi_spare_key_bits(x->dtype)); }

static tg_status too_many(tg_planner *planner, int64_t count) {
    return tg_decline(planner, "it compares fewer than 2^32 elements of a row, and this call needs %lld",
                      (long long)count);
}

/* Elements too few to fill the GPU are shared among more threads. */
static bool are_few(const tg_planner *planner, int64_t elements) {
    return elements <= (int64_t)tg_planner_target(planner)->sm_count * LONG_RUN;
}

/* Each run keeps its best, and the next launch picks from those. */
static tg_status pick(tg_planner *planner, const tg_problem *p, const tg_tensor *x,
                      const tg_tensor *sources) {
    int64_t cols = tg_cols(x);
    int width = cols < PICKED_RUN ? (int)tg_power_of_two_above(cols, WARP) : PICKED_RUN;
    int kept = (int)tg_power_of_two_above(tg_cols(p->out[0]), 1);
    tg_launch launch = {.kernel = &pick_from_runs_kernel,
                        .tile = {THREADS / WARP, width, kept},
                        .map = TG_MAP_ROWS,
                        .threads = THREADS,
                        .threads_per_row = WARP,
                        .run = 1};
    if (is_on_host(planner))
        launch = tg_host_launch(launch.kernel);
    int64_t span = launch.tile[1], rest = cols % span,
            left = cols / span * kept + (rest < kept ? rest : kept);
    bool is_last = cols <= span;
    tg_tensor values = is_last ? *p->out[0] : tgi_scratch_rows(planner, x, x->dtype, left);
    tg_tensor indices = is_last ? *p->out[1] : tgi_scratch_rows(planner, x, TG_I32, left);
    TG_TRY(tgi_record_along_rows(planner, launch, launch.tile[0], tg_ceil_div(cols, span),
                                 TGI_ARGS(tg_arg_view(x), tg_arg_index_view(sources), tg_arg_view(&values),
                                          tg_arg_index_view(&indices), tg_arg_int(kept), direction(p))));
    return is_last ? TG_OK : pick(planner, p, &values, &indices);
}

/* Lists the columns of each row's first k elements. Those of a long row lie in its first k groups. */
static tg_status choose(tg_planner *planner, const tg_problem *p, const tg_tensor *x, tg_tensor *chosen) {
    enum { LONGEST_UNGROUPED = 8192 };
    int64_t cols = tg_cols(x), k = tg_cols(p->out[0]);
    tg_launch launch = tgi_maxima_launch(planner, &best_of_groups_kernel, cols, k);
    int size = launch.tile[1];
    bool is_grouped = cols > LONGEST_UNGROUPED && 2 * k * size <= cols;
    int64_t candidates = is_grouped ? k * size : cols;
    if (candidates > UINT32_MAX)
        return too_many(planner, candidates);
    tg_tensor groups;
    if (is_grouped) {
        tg_tensor best = tgi_scratch_rows(planner, x, x->dtype, tgi_group_count(cols, size));
        TG_TRY(tgi_record_along_rows(planner, launch, 1, tg_ceil_div(tg_cols(&best), launch.tile[0]),
                                     TGI_ARGS(tg_arg_view(x), tg_arg_view(&best), direction(p))));
        TG_TRY(choose(planner, p, &best, &groups));
    }
    *chosen = tgi_scratch_rows(planner, x, tgi_index_type(cols), k);
    return tgi_record_along_rows(
        planner, tgi_counting_launch(planner, &choose_columns_kernel, tg_rows(x), candidates), 1, 1,
        TGI_ARGS(tg_arg_view(x), tg_arg_index_view(is_grouped ? &groups : NULL), tg_arg_index_view(chosen),
                 tg_arg_int(__builtin_ctz((unsigned)size)), spare_bits(x), direction(p)));
}

/* Longer runs save merges, unless they leave SMs idle or are mostly padding. A 16-bit value and its place
 * take half the room of others, so their runs are longer. */
static int run_length(const tg_planner *planner, const tg_tensor *x, int64_t cols) {
    int least = x->dtype == TG_F32 ? MIDDLING_RUN : 2 * MIDDLING_RUN;
    int longest = x->dtype == TG_BF16 ? 4 * LONG_RUN : x->dtype == TG_F16 ? 2 * LONG_RUN : LONG_RUN;
    if (tg_planner_toolchain(planner) == TG_TOOLCHAIN_TILE_IR)
        longest = MIDDLING_RUN;
    int length = cols < longest ? (int)tg_power_of_two_above(cols, SHORTEST_RUN) : longest;
    while (length > least &&
           (tg_rows(x) * tg_ceil_div(cols, length) < 2 * (int64_t)tg_planner_target(planner)->sm_count ||
            2 * tg_ceil_div(cols, length) * length > 3 * cols))
        length /= 2;
    return length;
}

static tg_launch sorting_launch(const tg_planner *planner, const tg_tensor *x, int64_t cols) {
    if (is_on_host(planner))
        return tg_host_launch(&sort_runs_kernel);
    int width = run_length(planner, x, cols);
    int across = width / (width > LONG_RUN ? 2 * HELD : HELD);
    if (are_few(planner, tg_rows(x) * cols))
        across = tg_max(across, tg_min(width / FEW_HELD, 2 * THREADS));
    int threads = tg_max(across, THREADS);
    return (tg_launch){.kernel = &sort_runs_kernel,
                       .tile = {threads / across, width},
                       .map = TG_MAP_ROWS,
                       .threads = threads,
                       .threads_per_row = across,
                       .run = 2};
}

/* Merges runs of `length` into `merged`, or without that into the outputs. */
static tg_status merge(tg_planner *planner, const tg_problem *p, const tg_tensor *chosen,
                       const tg_tensor *runs, const tg_tensor *merged, int64_t length) {
    enum { MOST_STEPS = 4, WARPS_PER_SM = 32 };
    tg_launch launch = {.kernel = &merge_runs_kernel,
                        .tile = {WARP * (are_few(planner, tg_element_count(runs)) ? FEW_HELD : HELD / 2)},
                        .map = TG_MAP_ROWS,
                        .threads = WARP,
                        .threads_per_row = WARP,
                        .run = 1};
    if (is_on_host(planner))
        launch = tg_host_launch(launch.kernel);
    /* A block searches once for all its steps, so it takes more where blocks are plenty. */
    int64_t tiles = tg_ceil_div(tg_cols(merged ? merged : p->out[0]), launch.tile[0]), steps = 1;
    while (steps < MOST_STEPS && steps * launch.tile[0] <= length &&
           tg_rows(runs) * tiles >= 2 * steps * WARPS_PER_SM * tg_planner_target(planner)->sm_count)
        steps *= 2;
    return tgi_record_along_rows(
        planner, launch, 1, tg_ceil_div(tiles, steps),
        TGI_ARGS(tg_arg_index_view(runs), tg_arg_index_view(merged), tg_arg_view(merged ? NULL : p->in[0]),
                 tg_arg_index_view(merged ? NULL : chosen), tg_arg_view(merged ? NULL : p->out[0]),
                 tg_arg_index_view(merged ? NULL : p->out[1]), tg_arg_int(length), tg_arg_int(steps),
                 direction(p)));
}

/* Sorts the chosen elements of each row, or all. */
static tg_status sort(tg_planner *planner, const tg_problem *p, const tg_tensor *chosen) {
    const tg_tensor *x = p->in[0];
    int64_t cols = tg_cols(chosen ? chosen : x);
    if (cols > UINT32_MAX)
        return too_many(planner, cols);
    tg_launch launch = sorting_launch(planner, x, cols);
    int64_t length = launch.tile[1];
    int merges = __builtin_ctzll((uint64_t)(tg_power_of_two_above(cols, length) / length));
    /* The launches write these by turns. The last reads the first, so the indices can serve as the second. */
    tg_tensor runs[2] = {[1] = *p->out[1]};
    for (int n = 0; n < merges && n < (tg_cols(p->out[1]) < cols ? 2 : 1); n++)
        runs[n] = tgi_scratch_rows(planner, x, TG_I64, cols);
    TG_TRY(tgi_record_along_rows(planner, launch, launch.tile[0], tg_ceil_div(cols, length),
                                 TGI_ARGS(tg_arg_view(x), tg_arg_index_view(chosen),
                                          tg_arg_index_view(merges ? &runs[(merges - 1) % 2] : NULL),
                                          tg_arg_view(merges ? NULL : p->out[0]),
                                          tg_arg_index_view(merges ? NULL : p->out[1]), spare_bits(x),
                                          direction(p))));
    for (int later = merges - 1; later >= 0; later--, length *= 2)
        TG_TRY(merge(planner, p, chosen, &runs[later % 2], later ? &runs[(later - 1) % 2] : NULL, length));
    return TG_OK;
}

tg_status tgi_plan_ordering(tg_planner *planner, const tg_problem *p) {
    int64_t cols = tg_cols(p->in[0]), k = tg_cols(p->out[0]);
    if (tg_element_count(p->out[0]) == 0)
        return TG_OK;
    /* Picking takes longer for each element that it keeps, so many are picked only from a single run. */
    if (cols <= PICKED_RUN ? k <= MOST_PICKED : k <= MOST_PICKED / 2 && cols <= LONGEST_PICKED)
        return pick(planner, p, p->in[0], NULL);
    /* Choosing costs about as much as a merge, or half the sorting of a run. */
    if (cols <= PICKED_RUN || 4 * k > (cols > 2 * LONG_RUN ? 3 * cols : cols))
        return sort(planner, p, NULL);
    tg_tensor chosen;
    TG_TRY(choose(planner, p, p->in[0], &chosen));
    return sort(planner, p, &chosen);
}
