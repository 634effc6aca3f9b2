#include "backends/cuda/launch.h"

#include "tiling/tiling.h"

enum { OLDEST_ARCH = 80, WARPGROUP = 128, MOST_CONSUMERS = 384 };

static bool is_tile_kernel(const tgi_step *step) { return step->launch.kernel->host != NULL; }

static bool is_staged(const tg_arg *arg) { return arg->staged_tile[0] > 0; }

bool tgi_has_pipeline(const tgi_step *step) {
    return step->toolchain == TG_TOOLCHAIN_NVRTC && step->launch.map == TG_MAP_MMA;
}

static bool names_staged_views(const tgi_step *step) {
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        if (is_staged(arg))
            return true;
    return false;
}

/* Whether the kernel may stage the view, and the copy engine can then fetch it. */
static bool is_fetched(const tgi_step *step, const tg_arg *arg) {
    const tg_tensor *t = &arg->tensor;
    if (arg->kind != TG_ARG_VIEW || arg->absent || arg->is_result || !tg_fits_tma(t))
        return false;
    return is_staged(arg) ||
           (is_tile_kernel(step) && !names_staged_views(step) && t->shape[t->rank - 2] > 1 && tg_cols(t) > 1);
}

bool tgi_is_replayed(const tgi_step *step, const tg_target *target) {
    const tg_launch *launch = &step->launch;
    bool leaves_registers =
        launch->threads <= MOST_CONSUMERS && launch->blocks_per_sm <= (launch->threads == WARPGROUP ? 2 : 1);
    if (!tgi_has_pipeline(step) || !is_tile_kernel(step) || target->arch != 90 || launch->producer_threads ||
        step->sharing.has_no_producer || launch->threads % WARPGROUP != 0 || !leaves_registers ||
        launch->blocks * launch->slices > INT32_MAX / 2 / launch->cluster)
        return false;
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        if (is_fetched(step, arg))
            return true;
    return false;
}

bool tgi_is_mapped(const tgi_step *step, const tg_target *target, const tg_arg *arg) {
    if (step->toolchain != TG_TOOLCHAIN_NVRTC || target->arch != 90 ||
        (is_tile_kernel(step) && !tgi_is_replayed(step, target) &&
         !(step->sharing.has_no_producer && is_staged(arg))))
        return false;
    return arg->is_result ? is_tile_kernel(step) && tgi_goes_in_pieces(&arg->tensor) : is_fetched(step, arg);
}

bool tgi_fills_tcgen05(const tgi_step *step, const tg_target *target) {
    enum { SIDE = 128 };
    const tg_launch *launch = &step->launch;
    int factors = 0;
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++) {
        if (!is_staged(arg) || arg->absent)
            continue;
        if ((arg->tensor.dtype != TG_F16 && arg->tensor.dtype != TG_BF16) || !tg_fits_tma(&arg->tensor))
            return false;
        factors++;
    }
    return factors == 2 && launch->tile[0] >= SIDE && launch->tile[1] >= SIDE &&
           launch->blocks * launch->slices >= target->sm_count;
}

int64_t tgi_own_shared_bytes(const tgi_step *step) {
    if (step->toolchain != TG_TOOLCHAIN_NVRTC || is_tile_kernel(step))
        return 0;
    int64_t stage = 0;
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        stage +=
            (int64_t)arg->staged_tile[0] * arg->staged_tile[1] * (int64_t)tg_dtype_size(arg->tensor.dtype);
    return stage * step->launch.stages + step->launch.shared_bytes;
}

static tg_status check_tile_ir_types(const tgi_step *step, const tg_target *target) {
    for (const tg_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        if (target->arch < 90 && (TG_TYPE(arg->tensor.dtype) & TG_FP8S))
            return tg_fail(TG_ERR_UNSUPPORTED, "CUDA Tile needs sm_90 or later for %s, and this GPU is sm_%d",
                           tg_dtype_name(arg->tensor.dtype), target->arch);
    return TG_OK;
}

tg_status tgi_check_launch(const tgi_step *step, const tg_target *target) {
    const tg_launch *launch = &step->launch;
    const char *name = launch->kernel->name;
    if (target->arch < OLDEST_ARCH)
        return tg_fail(TG_ERR_UNSUPPORTED, "needs sm_%d or later, and this GPU is sm_%d", OLDEST_ARCH,
                       target->arch);
    if (step->toolchain != TG_TOOLCHAIN_NVRTC && target->portable)
        return tg_fail(TG_ERR_UNSUPPORTED, "CUDA Tile makes cubins, and the portable mode loads only PTX");
    if (step->toolchain != TG_TOOLCHAIN_NVRTC)
        return check_tile_ir_types(step, target);
    int threads = launch->threads + launch->producer_threads, side = launch->threads_per_row;
    if (launch->threads < 1 || threads > 1024 || (launch->map != TG_MAP_NONE && launch->threads % 32 != 0))
        return tg_fail(TG_ERR_ARGUMENT,
                       "kernel %s: expected up to 1024 threads, whole warps under a thread map; got %d", name,
                       threads);
    if (side < 0 || (side > 0 && (launch->threads % side != 0 || (side % 32 != 0 && 32 % side != 0))))
        return tg_fail(
            TG_ERR_ARGUMENT,
            "kernel %s: threads_per_row must divide %d, and divide 32 or be a multiple of it; got %d", name,
            launch->threads, side);
    if (launch->cluster > 1 && target->arch < 90)
        return tg_fail(TG_ERR_UNSUPPORTED, "kernel %s needs clusters, which sm_%d lacks", name, target->arch);
    if (launch->blocks * launch->cluster > INT32_MAX)
        return tg_fail(TG_ERR_UNSUPPORTED, "kernel %s needs more than 2^31 thread blocks", name);
    int64_t shared_bytes = tgi_own_shared_bytes(step) + (target->portable ? 0 : TGI_BARRIER_BYTES);
    if (shared_bytes > target->shared_bytes)
        return tg_fail(TG_ERR_UNSUPPORTED, "kernel %s needs %lld bytes of shared memory, and this GPU has %d",
                       name, (long long)shared_bytes, target->shared_bytes);
    return TG_OK;
}
