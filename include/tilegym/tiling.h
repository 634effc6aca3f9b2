/* For a plan whose kernel no ready-made tiling suits. It names the tile sizes to try, and counts its grid:
 *
 *     tg_launch launch = tg_mma_launch(planner, &my_kernel, TG_SIZES({{128, 64}}, {{64, 64}}));
 *     launch.blocks = tg_ceil_div(rows, launch.tile[0]);
 *     launch.slices = tg_slice_count(view);
 *     return tg_record(planner, &launch, args); */
#ifndef TILEGYM_TILING_H
#define TILEGYM_TILING_H

#include <tilegym/op.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- A launch from tile sizes. It remains to count its blocks and slices, from launch.tile. ---- */

/* A kernel's template arguments. */
typedef struct tg_sizes {
    int32_t tile[TG_MAX_TILE_SIZES];
} tg_sizes;
/* A list of them, which zeros end. All must suit the problem and fit the target. The first is taken unless
 * tuning has found a better, and the host takes those of TILE_EXPORT. */
#define TG_SIZES(...) ((const tg_sizes[]){__VA_ARGS__, {{0}}})

/* For a kernel that calls mma(). Its first size is the rows of its products. */
TG_API tg_launch tg_mma_launch(tg_planner *planner, const tg_kernel *kernel, const tg_sizes *sizes);
/* For any other. Its first two sizes are the rows and columns of its tiles of the first view in `args`, whose
 * views have rank 2 or more. */
TG_API tg_launch tg_tile_launch(tg_planner *planner, const tg_kernel *kernel, const tg_sizes *sizes,
                                const tg_arg *args);

/* For a kernel that calls own_steps() and store_sum() of <tilegym/tile/split.h>, once its blocks are counted.
 * Where they are too few to keep the GPU busy, several thread blocks then share each one's `steps`. */
TG_API void tg_split_sum(tg_planner *planner, tg_launch *launch, int64_t steps);

/* For `template <int ROWS, int TOKENS, int K, int WIDTH>` that multiplies ROWS rows of `pairs`, unpacked
 * WIDTH values at a time, by TOKENS rows of `x`, in steps of K. Its sum is split, and its blocks are counted.
 * WIDTH is `width`, which is 64 or 128, or else 64. */
TG_API tg_launch tg_unpacking_launch(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *pairs,
                                     const tg_tensor *x, int width);

/* ---- How a view lies in memory ---- */

/* Which lines of its last two axes are contiguous. */
typedef enum tg_order { TG_ORDER_ANY = 0, TG_ORDER_ROWS = 1, TG_ORDER_COLS = 2 } tg_order;

/* What a GPU kernel is told of a view when it is compiled. */
typedef struct tg_layout {
    tg_order order;
    bool aligned; /* the address, the contiguous extent and the other strides are multiples of 16 bytes */
} tg_layout;

/* For rank 2 or more. A single column counts as rows of one element, unless it is `staged`. */
TG_API tg_layout tg_layout_of(const tg_tensor *view, bool staged);

/* ---- Filling in a launch. `args` ends with TG_ARG_END, as TG_ARGS does. ---- */

/* Joins the leading axes of the views that share them with the first, where their strides allow. Every view
 * then has rank 2 or more. */
TG_API void tg_stack_rows(tg_arg *args);

/* tg_launch.run for views of rank 2 or more: 16 bytes of the widest type, or 1 unless all are aligned. */
TG_API int tg_run_length(tg_tensor *const *views, int count);
/* The same for stacked rows. Only views as wide as the first count, and its type sets the length, so that an
 * f32 weight does not shorten the runs of 16-bit rows. */
TG_API int tg_row_run_length(const tg_arg *args);

/* tg_launch.slices: the product of the extents before the last two. */
TG_API int64_t tg_slice_count(const tg_tensor *view);

/* The one configuration that the host has. It remains to count the blocks and slices. */
TG_API tg_launch tg_host_launch(const tg_kernel *kernel);

/* The least `least` * 2^n that reaches `extent`; `least` is positive. */
static inline int64_t tg_power_of_two_above(int64_t extent, int64_t least) {
    while (least < extent)
        least *= 2;
    return least;
}
static inline int tg_min(int a, int b) { return a < b ? a : b; }
static inline int tg_max(int a, int b) { return a > b ? a : b; }

/* ---- One more ready-made tiling ---- */

/* tg_plan_tiles for a kernel that gathers. That reads single elements, so neighbouring columns go to
 * neighbouring threads. */
TG_API tg_status tg_plan_gathering_tiles(tg_planner *planner, const tg_kernel *kernel, const tg_arg *args);

#ifdef __cplusplus
}
#endif
#endif
