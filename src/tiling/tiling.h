/* What the ready-made tilings share. */
#ifndef TILEGYM_TILING_TILING_H
#define TILEGYM_TILING_TILING_H

#include <tilegym/tiling.h>

/* What a tiling leaves for barriers, and for the padding that aligns dynamic shared memory after them. */
enum { TGI_BARRIER_BYTES = 1024 };

/* An editable copy of a launch's arguments. */
typedef struct tgi_tiling {
    tg_arg args[TG_MAX_ARGS + 1];
    tg_tensor *views[TG_MAX_ARGS]; /* those that are present */
    int view_count;
} tgi_tiling;

/* Fails unless at least `least_views` are present. */
tg_status tgi_tiling_start(tgi_tiling *tiling, const tg_kernel *kernel, const tg_arg *args, int least_views);
/* The argument that holds views[view]. */
static inline tg_arg *tgi_arg_of(tgi_tiling *tiling, int view) {
    return (tg_arg *)((char *)tiling->views[view] - offsetof(tg_arg, tensor));
}
static inline void tgi_stage(tg_arg *arg, int rows, int cols) {
    arg->staged_tile[0] = rows;
    arg->staged_tile[1] = cols;
}
/* Whether every row is made of whole runs of so many elements, each aligned to its size. */
bool tgi_has_runs_of(const tg_tensor *view, int run);
/* Whether Hopper's copy engine can store to the view, as in <tilegym/hopper/outbox.h>. */
bool tgi_goes_in_pieces(const tg_tensor *view);
/* tg_product_launch for a multiply() that sums in doubles. */
tg_launch tgi_launch_in_doubles(tg_planner *planner, const tg_kernel *kernel, const tg_tensor *c);
/* Adds leading axes of extent 1, up to rank 2. */
void tgi_make_matrix(tg_tensor *view);
/* Lists the views that are as wide as the first, and returns their number. */
int tgi_wide_views(const tgi_tiling *tiling, tg_tensor **wide);
/* For tg_launch. Strided rows, or several unaligned ones, take many registers, and left to guess at the
 * occupancy the compiler would spill some. */
int tgi_blocks_per_sm(tg_tensor *const *views, int count);

/* Whether the copy engine can read the view row by row. */
static inline bool tgi_fetches_rows(const tg_tensor *t) {
    return tg_cols(t) > 1 && t->stride[t->rank - 1] == 1 && tg_fits_tma(t);
}

/* The groups of fp4's scales are rows that come by the million, and get tiles of just their width. */
static inline bool tgi_are_fp4_groups(tg_tensor *const *views, int count) {
    bool has_pairs = false;
    for (int i = 1; i < count; i++)
        has_pairs |= (TG_TYPE(views[i]->dtype) & TG_PAIRS) != 0;
    return has_pairs && (tg_cols(views[0]) == 16 || tg_cols(views[0]) == 32);
}

/* Clusters stay within a GPC, whose 16 or so SMs seldom divide evenly into those of over two blocks. */
static inline int tgi_sms_for_clusters(const tg_target *target, int cluster) {
    return cluster > 2 ? target->sm_count * 10 / 11 : target->sm_count;
}

#endif
