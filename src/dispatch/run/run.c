/* Running a plan. Unless the call is refused or borrows a workspace, nothing here allocates, locks, or writes
 * to memory that another thread reads. */
#include "dispatch/run/run.h"

#include "base/error.h"
#include "dispatch/plan/additions.h"
#include "dispatch/problem/bind.h"
#include "dispatch/run/match.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/tensor/memory.h"
#include "dispatch/tensor/overlap.h"
#include "gpu/gpu.h"

#include <string.h>

#define COLD __attribute__((cold, noinline))

/* ---- Pointers ---- */

static inline bool spans_meet(const char *first, tgi_span first_span, const char *second,
                              tgi_span second_span) {
    intptr_t apart = (intptr_t)((uintptr_t)second - (uintptr_t)first);
    return apart < first_span.end - second_span.begin && apart > first_span.begin - second_span.end;
}

static tg_tensor located(const tgi_plan_operand *operand, const tgi_frame *frame) {
    tg_tensor tensor = operand->given;
    tensor.data = frame->base[operand->slot];
    return tensor;
}

/* For two operands whose spans meet. Views that interleave may still share nothing. */
static __attribute__((noinline)) tg_status check_interleaving(const tg_plan *plan,
                                                              const tgi_plan_operand *output,
                                                              const tgi_plan_operand *other,
                                                              const tgi_frame *frame) {
    if (other->span.end == 0)
        return TG_OK;
    tg_tensor first = located(output, frame), second = located(other, frame);
    tgi_overlap overlap = tgi_overlap_of(&first, &second);
    if (overlap == TGI_DISJOINT)
        return TG_OK;
    bool is_listed = plan->schema->operands[output->slot].in_place >> other->slot & 1;
    return TGI_FAIL(TG_ERR_OVERLAP, "%s %s %s: one is %s at %p, the other %s at %p; %s",
                    tgi_operand_label(plan, output), tgi_overlap_verb(overlap),
                    tgi_operand_label(plan, other), tgi_layout_phrase(&first).text, first.data,
                    tgi_layout_phrase(&second).text, second.data,
                    is_listed ? "in place, they need the same address, type, shape and strides"
                              : "the op does not allow these two to share memory");
}

static COLD tg_status not_in_place(const tg_plan *plan, const tgi_plan_operand *output) {
    return TGI_FAIL(TG_ERR_ARGUMENT,
                    "%s is updated in place: it needs the address, type, shape and strides of input %s",
                    tgi_operand_label(plan, output), plan->schema->operands[output->slot].spec->in_place);
}

static inline tg_status check_overlaps(const tg_plan *plan, const tgi_frame *frame) {
    const tgi_plan_operand *end = plan->operands + plan->operand_count;
    for (const tgi_plan_operand *output = plan->operands + plan->input_count; output < end; output++) {
        const char *address = frame->base[output->slot];
        if (output->in_place_only &&
            (!output->in_place || address != frame->base[__builtin_ctz(output->in_place)]))
            return not_in_place(plan, output);
        for (const tgi_plan_operand *other = plan->operands; other < output; other++) {
            const char *other_address = frame->base[other->slot];
            if (!spans_meet(address, output->span, other_address, other->span))
                continue;
            if (address != other_address || !(output->in_place >> other->slot & 1))
                TG_TRY(check_interleaving(plan, output, other, frame));
        }
    }
    return TG_OK;
}

static COLD tg_status bad_pointer(const tg_plan *plan, const tgi_plan_operand *operand, const void *data) {
    if (data)
        return tgi_misaligned(plan, operand, data);
    return TGI_FAIL(TG_ERR_ARGUMENT, "%s has shape %s, but its data is NULL",
                    tgi_operand_label(plan, operand), tgi_shape_phrase(&operand->given).text);
}

static inline tg_status take_pointers(const tg_plan *plan, const tg_call *call, tgi_frame *frame) {
    for (const tgi_plan_operand *each = plan->operands; each < plan->operands + plan->operand_count; each++) {
        char *data = TGI_OPERAND(call, each->slot)->data;
        if (each->span.end == 0)
            data = NULL;
        else if (!data || ((uintptr_t)data & each->misaligned))
            return bad_pointer(plan, each, data);
        frame->base[each->slot] = data;
    }
    return check_overlaps(plan, frame);
}

static tg_status check_workspace(const tg_plan *plan, const tg_call *call, const tgi_frame *frame) {
    size_t size = call->workspace ? call->workspace_size : 0;
    if (size < plan->workspace_size)
        return TGI_FAIL(TG_ERR_ARGUMENT, "the workspace has %zu bytes, but backend %s needs %zu", size,
                        plan->backend, plan->workspace_size);
    if ((uintptr_t)call->workspace % TGI_WORKSPACE_ALIGNMENT)
        return TGI_FAIL(TG_ERR_ARGUMENT, "the workspace is at %p, which is not aligned to %d bytes",
                        call->workspace, TGI_WORKSPACE_ALIGNMENT);
    tgi_span span = {0, (int64_t)plan->workspace_size};
    for (const tgi_plan_operand *each = plan->operands; each < plan->operands + plan->operand_count; each++) {
        if (!spans_meet(call->workspace, span, frame->base[each->slot], each->span))
            continue;
        tg_tensor bytes = tg_view(call->workspace, TG_BOOL, plan->device, 1, &span.end);
        tg_tensor operand = located(each, frame);
        if (each->span.end > 0 && tgi_overlap_of(&bytes, &operand) != TGI_DISJOINT)
            return TGI_FAIL(TG_ERR_OVERLAP, "the workspace of %zu bytes at %p overlaps %s at %p",
                            plan->workspace_size, call->workspace, tgi_operand_label(plan, each),
                            operand.data);
    }
    return TG_OK;
}

/* ---- Steps ---- */

/* Not inlined: its problem would make every run's stack frame large. */
static __attribute__((noinline)) tg_status run_callback(const tg_plan *plan, const tg_callback *callback,
                                                        const tgi_frame *frame) {
    tg_bound_problem bound;
    bound.problem = plan->problem;
    memcpy(bound.problem.attr, frame->attr, sizeof bound.problem.attr);
    for (const tgi_plan_operand *each = plan->operands; each < plan->operands + plan->operand_count; each++)
        tgi_bound_place(&bound, each->slot, &each->seen)->data = frame->base[each->slot];
    return callback->run(callback->state, &bound.problem, frame->stream, frame->base[TGI_WORKSPACE_SLOT]);
}

static inline tg_status run_steps(const tg_plan *plan, const tgi_frame *frame) {
    for (size_t i = 0; i < plan->step_count; i++) {
        const tgi_plan_step *step = &plan->steps[i];
        TG_TRY(step->engine ? step->engine->run(step->prepared, frame)
                            : run_callback(plan, &step->callback, frame));
    }
    return TG_OK;
}

static tg_status run_in_borrowed_workspace(const tg_plan *plan, tgi_frame *frame) {
    tg_status status = TG_OK;
    if (plan->device == TG_HOST) {
        tgi_host_workspace loan;
        TG_TRY(tgi_host_workspace_borrow(plan->workspace_size, &loan));
        frame->base[TGI_WORKSPACE_SLOT] = loan.data;
        status = run_steps(plan, frame);
        tgi_host_workspace_return(loan);
    } else {
        tgi_workspace *loan = NULL;
        void *data = NULL;
        TG_TRY(tgi_workspace_borrow(plan->device, frame->stream, plan->workspace_size, &loan, &data));
        frame->base[TGI_WORKSPACE_SLOT] = data;
        status = run_steps(plan, frame);
        tgi_workspace_return(loan);
    }
    return status;
}

static inline tg_status run_on_current_device(const tg_plan *plan, tgi_frame *frame) {
    bool lacks_workspace = plan->workspace_size > 0 && !frame->base[TGI_WORKSPACE_SLOT];
    return lacks_workspace ? run_in_borrowed_workspace(plan, frame) : run_steps(plan, frame);
}

tg_status tgi_plan_execute(const tg_plan *plan, const tg_call *call, const tg_value *attr, bool may_borrow) {
    tgi_frame frame; /* a step reads only the slots of operands that are present */
    frame.attr = attr;
    frame.stream = call->stream;
    frame.base[TGI_WORKSPACE_SLOT] = NULL;
    if (plan->unknown_attrs)
        TG_TRY(tgi_check_unknown_attrs(plan, attr));
    TG_TRY(take_pointers(plan, call, &frame));
    if (plan->workspace_size > 0 && (call->workspace || !may_borrow)) {
        TG_TRY(check_workspace(plan, call, &frame));
        frame.base[TGI_WORKSPACE_SLOT] = call->workspace;
    }
    if (plan->step_count == 0)
        return TG_OK;
    if (plan->device == TG_HOST)
        return run_on_current_device(plan, &frame);

    tgi_gpu_scope scope;
    TG_TRY(tgi_gpu_enter(plan->device, &scope));
    tgi_gpu_range_push(plan->schema->op->name);
    tg_status status = run_on_current_device(plan, &frame);
    tgi_gpu_range_pop();
    tgi_gpu_leave(&scope);
    return status;
}

tg_status tgi_plan_take_pointers(const tg_plan *plan, const tg_call *call, tgi_frame *frame) {
    TG_TRY(tgi_check_unknown_attrs(plan, frame->attr));
    return take_pointers(plan, call, frame);
}

tg_status tgi_plan_run_steps(const tg_plan *plan, const tgi_frame *frame) { return run_steps(plan, frame); }

static inline tg_status check_and_run(const tg_plan *plan, const tg_call *call) {
    if (plan->is_described)
        return TGI_FAIL(TG_ERR_ARGUMENT, "a plan made by tg_plan_describe does not run");
    if (!TGI_RESERVED_IS_ZERO(call))
        return TGI_FAIL(TG_ERR_ARGUMENT, "the call's reserved fields are not zero");
    tg_value attr[TG_MAX_ATTRS];
    TG_TRY(tgi_resolve_attrs(plan->schema, call->attrs, attr));
    if (!tgi_plan_matches(plan, call, attr))
        return tgi_plan_mismatch(plan, call, attr);
    return tgi_plan_execute(plan, call, attr, false);
}

tg_status tg_plan_run(const tg_plan *plan, const tg_call *call) {
    if (!plan || !call)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_plan_run: the %s is NULL", plan ? "call" : "plan");
    return tgi_blame(plan->schema->op->name, check_and_run(plan, call));
}
