#include "harness/run/variants.h"

#include "base/text.h"
#include "harness/cases/plans.h"

/* Whatever its tile, a kernel takes other paths by element size, for ragged rows, and for transposed
 * inputs. */
static int path_through_kernel(const tgh_case *item) {
    tg_bound_problem bound;
    if (tgh_bind(item, &bound) != TG_OK)
        return 0;
    int path = 2 * (int)tg_dtype_size(item->dtype) + (tg_cols(bound.problem.in[0]) % 8 != 0);
    for (int i = 0; i < 2; i++) {
        const tg_tensor *input = bound.problem.in[i];
        path = 2 * path + (input && input->rank > 1 && input->stride[input->rank - 1] != 1);
    }
    return path;
}

bool tgh_reaches_new_kernel(const tgh_case *item, const tg_impl *impl, tgh_seen *seen) {
    tg_target target;
    tg_plan *plan;
    if (tg_device_target(tgh_device_for(impl), &target) != TG_OK ||
        tgh_plan_for(item, impl, &target, &plan) != TG_OK)
        return false;
    bool reaches = false;
    for (size_t step = 0; step < tg_plan_step_count(plan); step++) {
        const tg_launch *launch = tg_plan_launch(plan, step);
        uint64_t shape =
            launch ? tgi_hash(tgh_shape_hash(launch), 2 * (uint64_t)launch->cluster + launch->rows_fit) : 0;
        reaches |= tgh_is_new(seen, tgi_hash(shape, (uint64_t)path_through_kernel(item)));
    }
    tg_plan_destroy(plan);
    return reaches;
}

static tg_status compile_step(tgh_compilation *compilation, const tg_plan *plan, size_t step) {
    const tg_launch *launch = tg_plan_launch(plan, step);
    tg_kernel_report report = {0};
    if (!launch)
        return TG_OK;
    if (compilation->every_variant)
        TG_TRY(tg_plan_kernel_key(plan, step, &report));
    if (!tgh_is_new(&compilation->seen,
                    tgi_hash_text(0, compilation->every_variant ? report.key : launch->kernel->name)))
        return TG_OK;
    tg_status status = tg_plan_compile(plan, step, &report);
    if (status != TG_OK)
        return report.is_too_large ? TG_ERR_COMPILE : status;
    if (report.spill_bytes > 0)
        return tg_fail(TG_ERR_COMPILE, "%s spills %d bytes beyond its %d registers", launch->kernel->name,
                       report.spill_bytes, report.registers);
    if (report.serialised_wgmma)
        return tg_fail(TG_ERR_COMPILE, "ptxas serialised the wgmma instructions of %s", launch->kernel->name);
    compilation->compiled++;
    return TG_OK;
}

tgh_outcome tgh_compile_case(tgh_compilation *compilation, const tgh_case *item) {
    tg_target target;
    tg_plan *plan = NULL;
    tg_status status = tg_describe_target(compilation->arch, &target);
    if (status == TG_OK)
        status = tgh_plan_for(item, compilation->impl, &target, &plan);
    if (status != TG_OK)
        return status == TG_ERR_UNSUPPORTED && !tgh_takes_all(compilation->impl, &target) ? TGH_DECLINED
                                                                                          : TGH_FAILED;
    compilation->accepted += !tgh_traits_of(item).is_empty;
    for (size_t step = 0; step < tg_plan_step_count(plan) && status == TG_OK; step++)
        status = compile_step(compilation, plan, step);
    tg_plan_destroy(plan);
    return status == TG_OK ? TGH_PASSED : status == TG_ERR_UNSUPPORTED ? TGH_SKIPPED : TGH_FAILED;
}
