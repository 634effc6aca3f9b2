#include "harness/cases/plans.h"

#include "base/text.h"
#include <stdio.h>
#include <string.h>

/* The library's message has the problem, then a line for each backend. Here only one was asked. */
tg_status tgh_keep_only_reason(tg_status status, const char *backend) {
    char label[128];
    int length = snprintf(label, sizeof label, "\n  %s: ", backend);
    const char *line = status == TG_ERR_UNSUPPORTED ? strstr(tg_last_error(), label) : NULL;
    return line ? tg_fail(status, "%s", line + length) : status;
}

/* Generating a kernel's source needs no compiler, and is where a launch too big for the GPU is declined. */
static tg_status check_launches(const tg_plan *plan, const tg_impl *impl) {
#ifdef TILEGYM_HAS_CUDA
    tg_kernel_report report;
    for (size_t step = 0; impl->toolchain == TG_TOOLCHAIN_NVRTC && step < tg_plan_step_count(plan); step++)
        TG_TRY(tg_plan_kernel_key(plan, step, &report));
#else
    (void)plan, (void)impl;
#endif
    return TG_OK;
}

tg_status tgh_draft_for(const tgh_case *item, const tg_impl *impl, const tg_target *target, tg_plan **plan) {
    tgh_call call;
    *plan = NULL;
    TG_TRY(tgh_describe(item, target->arch ? TG_CUDA(0) : TG_HOST, &call));
    call.call.backend = impl->backend;
    return tgh_keep_only_reason(tg_plan_describe(item->op->name, &call.call, target, plan), impl->backend);
}

tg_status tgh_plan_for(const tgh_case *item, const tg_impl *impl, const tg_target *target, tg_plan **plan) {
    TG_TRY(tgh_draft_for(item, impl, target, plan));
    tg_status status = check_launches(*plan, impl);
    if (status != TG_OK) {
        tg_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

bool tgh_has_only_tile_kernels(const tg_plan *plan) {
    for (size_t step = 0; step < tg_plan_step_count(plan); step++)
        if (!tg_plan_launch(plan, step) || !tg_plan_launch(plan, step)->kernel->host)
            return false;
    return true;
}

uint64_t tgh_shape_hash(const tg_launch *launch) {
    uint64_t hash = tgi_hash_text(0, launch->kernel->name);
    for (int i = 0; i < TG_MAX_TILE_SIZES; i++)
        hash = tgi_hash(hash, (uint64_t)launch->tile[i]);
    return hash;
}

bool tgh_has_tile_size(const tgh_tiles *tiles, int32_t size) {
    for (int i = 0; i < tiles->count; i++)
        if (tiles->size[i] == size)
            return true;
    return false;
}

static void add_tiles(tgh_tiles *tiles, const tgh_call *call, const char *op, const tg_target *target) {
    tg_plan *plan;
    if (tg_plan_describe(op, &call->call, target, &plan) != TG_OK)
        return;
    for (size_t step = 0; step < tg_plan_step_count(plan); step++) {
        const tg_launch *launch = tg_plan_launch(plan, step);
        if (!launch)
            continue;
        tiles->hash = tgi_hash(tiles->hash, tgh_shape_hash(launch));
        tiles->multiplies |= launch->map == TG_MAP_MMA;
        for (int i = 0;
             i < TG_MAX_TILE_SIZES && tiles->count < (int)(sizeof tiles->size / sizeof *tiles->size); i++)
            if (launch->tile[i] > 1 && !tgh_has_tile_size(tiles, launch->tile[i]))
                tiles->size[tiles->count++] = launch->tile[i];
    }
    tg_plan_destroy(plan);
}

tgh_tiles tgh_tiles_of(const tgh_case *item) {
    tgh_tiles tiles = {0};
    tgh_call call;
    if (tgh_describe(item, TG_HOST, &call) != TG_OK)
        return tiles;
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(item->op, i)); i++) {
        tg_target target = {0};
        call.call.backend = impl->backend;
        if (tgh_runs_on_host(impl))
            add_tiles(&tiles, &call, item->op->name, &target);
        for (const char *const *arch = TGH_ARCHS; *arch && !tgh_runs_on_host(impl); arch++)
            if (tg_describe_target(*arch, &target) == TG_OK)
                add_tiles(&tiles, &call, item->op->name, &target);
    }
    return tiles;
}
