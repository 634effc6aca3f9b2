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
/* The product of the extents before the last two. */
int64_t tgi_slice_count(const tg_tensor *view);
/* Neighbouring columns per thread: 16 bytes of the widest type, or one unless all views are aligned. */
int tgi_run_length(tg_tensor *const *views, int count);
/* The launch of the one configuration that the host has. */
tg_launch tgi_host_launch(const tg_kernel *kernel);

static inline int tgi_min(int a, int b) { return a < b ? a : b; }
static inline int tgi_max(int a, int b) { return a > b ? a : b; }

#endif
