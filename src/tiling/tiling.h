/* What the ready-made tilings share. */
#ifndef TILEGYM_TILING_TILING_H
#define TILEGYM_TILING_TILING_H

#include "tiling/layout.h"

/* An editable copy of a launch's arguments. */
typedef struct tgi_tiling {
    tg_arg args[TG_MAX_ARGS + 1];
    tg_tensor *views[TG_MAX_ARGS]; /* those that are present */
    int view_count;
} tgi_tiling;

/* Fails unless at least `least_views` are present. */
tg_status tgi_tiling_start(tgi_tiling *tiling, const tg_kernel *kernel, const tg_arg *args, int least_views);
/* Adds leading axes of extent 1, up to rank 2. */
void tgi_make_matrix(tg_tensor *view);
/* Joins the leading axes of the views that share them with the first, and makes matrices of all. */
void tgi_stack_rows(tgi_tiling *tiling);
/* Lists the views that are as wide as the first, and returns their number. */
int tgi_wide_views(const tgi_tiling *tiling, tg_tensor **wide);
/* The product of the extents before the last two. */
int64_t tgi_slice_count(const tg_tensor *view);
/* Neighbouring columns per thread: 16 bytes of the widest type, or one unless all views are aligned. */
int tgi_run_length(tg_tensor *const *views, int count);
/* The same over the wide views, but by the first one's type: an f32 weight does not shorten 16-bit rows'
 * runs. */
int tgi_row_run_length(const tgi_tiling *tiling);
/* For tg_launch. Strided rows, or several unaligned ones, take many registers, and left to guess at the
 * occupancy the compiler would spill some. */
int tgi_blocks_per_sm(tg_tensor *const *views, int count);
/* The launch of the one configuration that the host has. */
tg_launch tgi_host_launch(const tg_kernel *kernel);

/* tg_plan_tiles for a kernel that gathers. That reads single elements, so neighbours go to neighbouring
 * threads. */
tg_status tgi_plan_gathering_tiles(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);

/* The least `least` * 2^n that reaches `extent`. */
static inline int64_t tgi_power_of_two_above(int64_t extent, int64_t least) {
    while (least < extent)
        least *= 2;
    return least;
}
static inline int tgi_min(int a, int b) { return a < b ? a : b; }
static inline int tgi_max(int a, int b) { return a > b ? a : b; }

#endif
