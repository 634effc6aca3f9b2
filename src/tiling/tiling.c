#include "tiling/tiling.h"

#include <string.h>

tg_status tgi_tiling_start(tgi_tiling *tiling, const tg_kernel *kernel, const tg_arg *args, int least_views) {
    if (!kernel || !args)
        return tg_fail(TG_ERR_ARGUMENT, "a tiling needs a kernel and its arguments, and got NULL");
    int count = 0;
    tiling->view_count = 0;
    for (; args[count].kind != TG_ARG_END; count++) {
        if (count == TG_MAX_ARGS)
            return tg_fail(TG_ERR_ARGUMENT, "kernel %s has more than %d arguments", kernel->name,
                           TG_MAX_ARGS);
        tiling->args[count] = args[count];
        if (args[count].kind == TG_ARG_VIEW && !args[count].absent)
            tiling->views[tiling->view_count++] = &tiling->args[count].tensor;
    }
    tiling->args[count] = args[count];
    if (tiling->view_count < least_views)
        return tg_fail(TG_ERR_ARGUMENT, "kernel %s: its tiling expects %d or more views, and got %d",
                       kernel->name, least_views, tiling->view_count);
    return TG_OK;
}

void tgi_make_matrix(tg_tensor *view) {
    for (; view->rank < 2; view->rank++) {
        view->shape[1] = view->shape[0];
        view->stride[1] = view->stride[0];
        view->shape[0] = 1;
        view->stride[0] = view->rank == 0;
    }
}

void tgi_stack_rows(tgi_tiling *tiling) {
    const tg_tensor *first = tiling->views[0];
    tg_tensor *stacked[TG_MAX_ARGS];
    int count = 0;
    for (int i = 0; i < tiling->view_count && first->rank >= 2 && first->rank <= TG_MAX_RANK; i++) {
        tg_tensor *view = tiling->views[i];
        size_t leading_bytes = (size_t)(first->rank - 1) * sizeof *view->shape;
        if (view->rank == first->rank && memcmp(view->shape, first->shape, leading_bytes) == 0)
            stacked[count++] = view;
    }
    if (count > 0)
        tg_merge_axes(stacked, count, 1);
    for (int i = 0; i < tiling->view_count; i++)
        tgi_make_matrix(tiling->views[i]);
}

int tgi_wide_views(const tgi_tiling *tiling, tg_tensor **wide) {
    int count = 0;
    for (int i = 0; i < tiling->view_count; i++)
        if (tg_cols(tiling->views[i]) == tg_cols(tiling->views[0]))
            wide[count++] = tiling->views[i];
    return count;
}

int64_t tgi_slice_count(const tg_tensor *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank - 2; axis++)
        count *= view->shape[axis];
    return count;
}

int tgi_run_length(tg_tensor *const *views, int count) {
    int widest = 2, aligned = 0;
    for (int i = 0; i < count; i++) {
        aligned += tgi_layout_of(views[i], false).aligned;
        widest = tgi_max(widest, (int)tg_dtype_size(views[i]->dtype));
    }
    return aligned == count ? 16 / widest : 1;
}

int tgi_row_run_length(const tgi_tiling *tiling) {
    tg_tensor *wide[TG_MAX_ARGS];
    int count = tgi_wide_views(tiling, wide);
    return tgi_run_length(wide, count) == 1 ? 1 : tgi_run_length(tiling->views, 1);
}

int tgi_blocks_per_sm(tg_tensor *const *views, int count) {
    bool scattered = count > 2 && tgi_run_length(views, count) == 1;
    for (int i = 0; i < count; i++)
        scattered |= tgi_layout_of(views[i], false).order != TGI_ORDER_ROWS;
    return scattered ? 1 : 0;
}

tg_launch tgi_host_launch(const tg_kernel *kernel) {
    tg_launch launch = {.kernel = kernel};
    memcpy(launch.tile, kernel->host_tile, sizeof launch.tile);
    return launch;
}
