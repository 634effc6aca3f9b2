/* A plan once it is made: freeing it, and looking into it. */
#include "dispatch/plan/plan.h"

#include "base/error.h"

#include <stdlib.h>

void tgi_drop_steps(tg_plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++) {
        tgi_plan_step *step = &plan->steps[i];
        if (step->is_prepared && step->engine->release)
            step->engine->release(step->prepared);
        if (step->callback.destroy)
            step->callback.destroy(step->callback.state);
        free(step->recorded.args);
    }
    free(plan->steps);
    plan->steps = NULL;
    plan->step_count = plan->workspace_size = 0;
}

void tgi_compile_soon(const tg_plan *plan, size_t first, tg_device device, tgi_turn turn) {
    for (size_t i = first; i < plan->step_count; i++) {
        const tgi_plan_step *step = &plan->steps[i];
        if (step->engine && step->engine->compile_soon)
            step->engine->compile_soon(&step->recorded, device, &plan->target, turn);
    }
}

void tg_plan_destroy(tg_plan *plan) {
    if (!plan)
        return;
    tgi_drop_steps(plan);
    free(plan->backend_list);
    free(plan);
}

tg_status tgi_misaligned(const tg_plan *plan, const tgi_plan_operand *operand, const void *data) {
    const char *label = tgi_operand_label(plan, operand);
    size_t size = tg_dtype_size(operand->given.dtype);
    int alignment = tgi_alignment_of((uintptr_t)data);
    if ((size_t)alignment < size)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s is at %p, which is not aligned to the %zu bytes of one %s",
                        label, data, size, tg_dtype_name(operand->given.dtype));
    return TGI_FAIL(TG_ERR_ARGUMENT, "%s is at %p, aligned to %d bytes, but the plan was made for %d", label,
                    data, alignment, (int)operand->misaligned + 1);
}

/* ---- Looking into a plan ---- */

size_t tg_plan_workspace_size(const tg_plan *plan) { return plan ? plan->workspace_size : 0; }

const char *tg_plan_backend(const tg_plan *plan) { return plan ? plan->backend : ""; }

size_t tg_plan_step_count(const tg_plan *plan) { return plan ? plan->step_count : 0; }

const tg_launch *tg_plan_launch(const tg_plan *plan, size_t step) {
    return step < tg_plan_step_count(plan) && plan->steps[step].engine ? &plan->steps[step].recorded.launch
                                                                       : NULL;
}

static tg_status compile(const tg_plan *plan, size_t index, bool key_only, tg_kernel_report *report) {
    if (index >= tg_plan_step_count(plan))
        return TGI_FAIL(TG_ERR_ARGUMENT, "there is no step %zu in a plan of %zu", index,
                        tg_plan_step_count(plan));
    tg_kernel_report unread;
    if (!report)
        report = &unread;
    *report = (tg_kernel_report){0};
    const tgi_plan_step *step = &plan->steps[index];
    if (!step->engine || !step->engine->compile)
        return TG_OK;
    return tgi_blame(plan->schema->op->name,
                     step->engine->compile(&step->recorded, &plan->target, key_only, report));
}

tg_status tg_plan_kernel_key(const tg_plan *plan, size_t step, tg_kernel_report *report) {
    return compile(plan, step, true, report);
}

tg_status tg_plan_compile(const tg_plan *plan, size_t step, tg_kernel_report *report) {
    return compile(plan, step, false, report);
}
