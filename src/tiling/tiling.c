#include "tiling/tiling.h"

#include <string.h>

static bool is_view(const tg_arg *arg) { return arg->kind == TG_ARG_VIEW && !arg->absent; }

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
        if (is_view(&args[count]))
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

void tg_stack_rows(tg_arg *args) {
    tg_tensor *views[TG_MAX_ARGS], *stacked[TG_MAX_ARGS];
    int view_count = 0, count = 0;
    for (int i = 0; i < TG_MAX_ARGS && args[i].kind != TG_ARG_END; i++)
        if (is_view(&args[i]))
            views[view_count++] = &args[i].tensor;
    for (int i = 0; i < view_count && views[0]->rank >= 2 && views[0]->rank <= TG_MAX_RANK; i++) {
        size_t leading_bytes = (size_t)(views[0]->rank - 1) * sizeof *views[0]->shape;
        if (views[i]->rank == views[0]->rank && memcmp(views[i]->shape, views[0]->shape, leading_bytes) == 0)
            stacked[count++] = views[i];
    }
    if (count > 0)
        tg_merge_axes(stacked, count, 1);
    for (int i = 0; i < view_count; i++)
        tgi_make_matrix(views[i]);
}

int tgi_wide_views(const tgi_tiling *tiling, tg_tensor **wide) {
    int count = 0;
    for (int i = 0; i < tiling->view_count; i++)
        if (tg_cols(tiling->views[i]) == tg_cols(tiling->views[0]))
            wide[count++] = tiling->views[i];
    return count;
}

int64_t tg_slice_count(const tg_tensor *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank - 2; axis++)
        count *= view->shape[axis];
    return count;
}

int tg_run_length(tg_tensor *const *views, int count) {
    int widest = 2, aligned = 0;
    for (int i = 0; i < count; i++) {
        aligned += tg_layout_of(views[i], false).aligned;
        widest = tg_max(widest, (int)tg_dtype_size(views[i]->dtype));
    }
    return aligned == count ? 16 / widest : 1;
}

bool tgi_has_runs_of(const tg_tensor *view, int run) {
    for (int axis = 0; axis < view->rank - 1; axis++)
        if (view->shape[axis] > 1 && view->stride[axis] % run != 0)
            return false;
    return tg_layout_of(view, false).order == TG_ORDER_ROWS && tg_cols(view) % run == 0 &&
           (size_t)tg_alignment(view) % (run * tg_dtype_size(view->dtype)) == 0;
}

int tg_row_run_length(const tg_arg *args) {
    tg_tensor *first = NULL;
    for (const tg_arg *arg = args; arg->kind != TG_ARG_END; arg++) {
        if (!is_view(arg))
            continue;
        if (!first)
            first = (tg_tensor *)&arg->tensor;
        if (tg_cols(&arg->tensor) == tg_cols(first) && !tg_layout_of(&arg->tensor, false).aligned)
            return 1;
    }
    return first ? tg_run_length(&first, 1) : 1;
}

int tgi_blocks_per_sm(tg_tensor *const *views, int count) {
    bool scattered = count > 2 && tg_run_length(views, count) == 1;
    for (int i = 0; i < count; i++)
        scattered |= tg_layout_of(views[i], false).order != TG_ORDER_ROWS;
    return scattered ? 1 : 0;
}

tg_launch tg_host_launch(const tg_kernel *kernel) {
    tg_launch launch = {.kernel = kernel};
    memcpy(launch.tile, kernel->host_tile, sizeof launch.tile);
    return launch;
}

bool tgi_goes_in_pieces(const tg_tensor *view) {
    tg_layout layout = tg_layout_of(view, true);
    return (TG_TYPE(view->dtype) & TG_FLOATS) && tg_fits_tma(view) && layout.order == TG_ORDER_ROWS &&
           layout.aligned;
}
