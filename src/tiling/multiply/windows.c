/* Plans kernels that are one call of convolve(). Where Hopper's copy engine cannot walk the windows, that is
 * a product of gathered rows. */
#include "base/error.h"
#include "base/text.h"
#include "dispatch/plan/plan.h"
#include "tiling/multiply/costs.h"
#include "tiling/tiling.h"

#include <stdlib.h>
#include <string.h>
#include <tilegym/windows.h>

enum { LINE_ELEMENTS = 64, MOST_TILES = 1 << 26, WINDOW_ARGS = 9 };
enum { MOST_STRIDE = 8, MOST_OVERHANG = 127, MOST_REACH = 255 }; /* that the copy engine can count */
static const int64_t MOST_IMAGE_ELEMENTS = INT64_C(1) << 39;

/* Clusters gain 2% at most here. The last is for few filters, where shared memory is the limit: the tensor
 * cores read less of it for a turned tile, and a second block multiplies while the first stores. */
static const tgi_hopper_tiling TILINGS[] = {
    {256, 128, 1, 1, 1, .slots = 2}, {192, 128, 1, 1, 1, .slots = 2}, {128, 128, 1, 1, 1, .slots = 2},
    {256, 64, 1, 1, 1, .slots = 2},  {128, 64, 1, 1, 1, .slots = 2},  {64, 192, 1, 1, 1, .turned = true},
};
enum { TURNED = TGI_COUNT(TILINGS) - 1, TURNED_BLOCKS_PER_SM = 2 };

static bool can_walk(const tg_windows *windows, int axis, tgi_walk *walk) {
    int64_t reach = (windows->taps[axis] - 1) * windows->dilation;
    int64_t first = -windows->padding + (reach < 0 ? reach : 0);
    int64_t last = first + (windows->out_sides[axis] - 1) * windows->stride - (windows->sides[axis] - 1);
    *walk = (tgi_walk){(int)windows->sides[axis], (int)windows->stride, (int)first, (int)last};
    return windows->stride <= MOST_STRIDE && llabs(reach) <= MOST_REACH && llabs(first) <= MOST_OVERHANG &&
           llabs(last) <= MOST_OVERHANG;
}

static bool are_in_range(const tg_windows *windows) {
    const int64_t most = TG_MOST_PIXELS;
    for (int axis = 0; axis < 2; axis++)
        if (windows->sides[axis] < 0 || windows->sides[axis] > most || windows->out_sides[axis] < 1 ||
            windows->out_sides[axis] > most || windows->taps[axis] < 1 || windows->taps[axis] > most)
            return false;
    return windows->stride >= 1 && windows->stride <= most && windows->padding >= -most &&
           windows->padding <= most && windows->dilation >= -most && windows->dilation <= most;
}

bool tg_fits_windows(const tg_planner *planner, const tg_windows *windows, const tg_tensor *x) {
    if (!windows || !x || !TGI_RESERVED_IS_ZERO(windows) || !are_in_range(windows) || x->rank != 2)
        return false;
    int64_t image = windows->sides[0] * windows->sides[1];
    tgi_walk walk;
    return tg_planner_toolchain(planner) == TG_TOOLCHAIN_NVRTC && tg_planner_target(planner)->arch == 90 &&
           (x->dtype == TG_F16 || x->dtype == TG_BF16) && x->shape[0] > 1 && image > 0 &&
           x->shape[0] % image == 0 && tgi_fetches_rows(x) && x->stride[0] < MOST_IMAGE_ELEMENTS / image &&
           can_walk(windows, 0, &walk) && can_walk(windows, 1, &walk);
}

static tgi_sharing walking(const tg_windows *windows) {
    tgi_sharing sharing = {0};
    for (int axis = 0; axis < 2; axis++)
        can_walk(windows, axis, &sharing.walks[axis]);
    return sharing;
}

tg_status tg_record_in_windows(tg_planner *planner, const tg_launch *launch, const tg_windows *windows,
                               const tg_arg *args) {
    if (!args || args->kind != TG_ARG_VIEW || args->ragged || args->staged_tile[0] < 1 ||
        args->staged_tile[1] != LINE_ELEMENTS || !tg_fits_windows(planner, windows, &args->tensor))
        return tg_fail(TG_ERR_ARGUMENT,
                       "tg_record_in_windows needs a first argument that tg_fits_windows, staged %d wide",
                       LINE_ELEMENTS);
    tgi_sharing sharing = walking(windows);
    return tgi_record_shared(planner, launch, &sharing, args);
}

static bool suits_hopper(const tg_planner *planner, const tgi_tiling *tiling, const tg_windows *windows) {
    const tg_tensor *x = tiling->views[0], *w = tiling->views[1], *y = tiling->views[2];
    tg_tensor turned = tg_swap_axes(w, -1, -2);
    return tg_fits_windows(planner, windows, x) && w->dtype == x->dtype &&
           (tgi_fetches_rows(w) || tgi_fetches_rows(&turned)) &&
           tg_ceil_div(y->shape[0], 64) * tg_ceil_div(y->shape[1], 64) < MOST_TILES;
}

static tgi_product_size size_of(const tgi_tiling *tiling) {
    const tg_tensor *w = tiling->views[1], *y = tiling->views[2];
    tg_tensor filters = tg_swap_axes(w, -1, -2);
    tgi_product_size size = tgi_product_size_of(tiling->views[0], &filters);
    size.m = y->shape[0];
    size.k = tg_ceil_div(size.k, LINE_ELEMENTS) * LINE_ELEMENTS * w->shape[0];
    size.slices = 1;
    size.may_turn = tgi_goes_in_pieces(y) && y->dtype != TG_F32;
    size.slow_finish = !size.may_turn;
    return size;
}

static int cheapest(const tgi_product_size *size, const tg_target *target) {
    if (size->may_turn && size->n <= TILINGS[TURNED].m &&
        size->m >= (int64_t)TILINGS[TURNED].n * TURNED_BLOCKS_PER_SM * target->sm_count)
        return TURNED;
    int best = 0;
    for (int i = 1; i < TURNED; i++)
        if (tgi_waves_of(&TILINGS[i], size, target).cycles <
            tgi_waves_of(&TILINGS[best], size, target).cycles)
            best = i;
    return best;
}

static tgi_hopper_tiling tiling_for(tg_planner *planner, const tgi_product_size *size) {
    int first = cheapest(size, tg_planner_target(planner)), count = TURNED + size->may_turn;
    tg_config configs[TGI_COUNT(TILINGS)];
    for (int i = 0; i < count; i++) {
        const tgi_hopper_tiling *t = &TILINGS[(first + i) % count];
        tgi_format(configs[i].name, sizeof configs[i].name, "%dx%d%s", t->m, t->n,
                   t->turned ? " turned" : "");
    }
    return TILINGS[(first + tg_choose_config(planner, configs, count)) % count];
}

static tg_status record_on_hopper(tg_planner *planner, const tg_kernel *kernel, tgi_tiling *tiling,
                                  tgi_sharing *sharing) {
    tgi_product_size size = size_of(tiling);
    tgi_hopper_tiling t = tiling_for(planner, &size);
    int pixels = t.turned ? t.n : t.m, filters = t.turned ? t.m : t.n;
    tg_launch launch = {.kernel = kernel,
                        .tile = {pixels, filters, LINE_ELEMENTS},
                        .blocks = tg_ceil_div(size.m, pixels) * tg_ceil_div(size.n, filters),
                        .map = TG_MAP_MMA,
                        .threads = tgi_consumers(&t),
                        .blocks_per_sm = t.turned ? TURNED_BLOCKS_PER_SM : 1};
    int64_t waves =
        tg_ceil_div(launch.blocks, (int64_t)tg_planner_target(planner)->sm_count * launch.blocks_per_sm);
    sharing->clusters = tg_ceil_div(launch.blocks, waves); /* as many waves, with fewer SMs drawing power */
    sharing->down = sharing->across = 1;
    sharing->turned = t.turned;
    tgi_stage(tgi_arg_of(tiling, 0), pixels, LINE_ELEMENTS);
    tgi_stage(tgi_arg_of(tiling, 1), filters, LINE_ELEMENTS);
    for (tg_arg *arg = tiling->args; arg->kind != TG_ARG_END; arg++)
        arg->is_result = 0;
    tgi_arg_of(tiling, 0)->ragged = false;
    tgi_arg_of(tiling, 1)->ragged = tgi_fetches_rows(tiling->views[1]);
    tgi_arg_of(tiling, 2)->is_result = true;
    return tgi_record_shared(planner, &launch, sharing, tiling->args);
}

static bool are_views_of(const tg_windows *windows, const tgi_tiling *tiling) {
    const tg_tensor *x = tiling->views[0], *w = tiling->views[1], *y = tiling->views[2];
    int64_t places = windows->out_sides[0] * windows->out_sides[1], images = y->shape[0] / places;
    return x == &tiling->args[0].tensor && x->rank == 2 && w->rank == 3 && y->rank == 2 &&
           x->shape[0] <= TG_MOST_PIXELS && y->shape[0] <= TG_MOST_PIXELS && y->shape[0] % places == 0 &&
           w->shape[0] == windows->taps[0] * windows->taps[1] && w->shape[1] == y->shape[1] &&
           w->shape[2] == x->shape[1] &&
           (double)x->shape[0] == (double)images * (double)(windows->sides[0] * windows->sides[1]);
}

static tg_status append_windows(const tg_windows *w, tg_arg *args) {
    const tg_arg numbers[WINDOW_ARGS + 1] = {
        tg_arg_int(w->sides[0]),     tg_arg_int(w->sides[1]),       tg_arg_int(w->out_sides[0]),
        tg_arg_int(w->out_sides[1]), tg_arg_int(w->stride),         tg_arg_int(w->padding),
        tg_arg_int(w->dilation),     tg_arg_const((int)w->taps[0]), tg_arg_const((int)w->taps[1])};
    int count = 0;
    while (args[count].kind != TG_ARG_END)
        count++;
    if (count + WINDOW_ARGS > TG_MAX_ARGS)
        return tg_fail(TG_ERR_ARGUMENT, "tg_plan_convolve takes %d arguments at most",
                       TG_MAX_ARGS - WINDOW_ARGS);
    memcpy(args + count, numbers, sizeof numbers);
    return TG_OK;
}

tg_status tg_plan_convolve(tg_planner *planner, const tg_kernel *kernel, const tg_windows *windows,
                           const tg_arg *args) {
    tgi_tiling tiling;
    TG_TRY(tgi_tiling_start(&tiling, kernel, args, 3));
    if (tg_element_count(tiling.views[2]) == 0)
        return TG_OK;
    if (!windows || !TGI_RESERVED_IS_ZERO(windows) || !are_in_range(windows) ||
        !are_views_of(windows, &tiling))
        return tg_fail(TG_ERR_ARGUMENT,
                       "kernel %s: a convolution needs windows that fit its first three arguments, with "
                       "`reserved` zero",
                       kernel->name);
    TG_TRY(append_windows(windows, tiling.args));
    if (!suits_hopper(planner, &tiling, windows))
        return tg_plan_multiply_rows(planner, kernel, tiling.args);
    tgi_sharing sharing = walking(windows);
    return record_on_hopper(planner, kernel, &tiling, &sharing);
}
