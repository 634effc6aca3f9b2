/* From a call to a plan: describes the operands, then has a backend chosen. */
#include "base/error.h"
#include "dispatch/parts.h"
#include "dispatch/plan/plan.h"
#include "dispatch/problem/bind.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/tensor/device.h"
#include "dispatch/tensor/overlap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static tg_status add_operand(tg_plan *plan, int slot, const tg_tensor *given, const tg_tensor *seen) {
    tgi_plan_operand *operand = &plan->operands[plan->operand_count++];
    *operand = (tgi_plan_operand){.slot = slot, .span = tgi_span_of(seen), .given = *given, .seen = *seen};
    plan->present |= 1U << slot;

    int alignment = TGI_MAX_ALIGNMENT; /* an empty operand's address is never used */
    if (operand->span.end > 0) {
        alignment = tgi_alignment_of((uintptr_t)given->data);
        operand->misaligned = (uintptr_t)alignment - 1;
    }
    if ((size_t)alignment < tg_dtype_size(given->dtype))
        return tgi_misaligned(plan, operand, given->data);
    operand->given.data = operand->seen.data = tgi_stand_in(slot, alignment);
    operand->seen.device = plan->device;

    if (!tgi_is_output(slot)) {
        plan->problem.in[slot] = &operand->seen;
        plan->input_count++;
        return TG_OK;
    }
    plan->problem.out[slot - TGI_FIRST_OUTPUT_SLOT] = &operand->seen;
    for (const tgi_plan_operand *input = plan->operands; input < plan->operands + plan->input_count; input++)
        if (tgi_same_layout(&input->seen, seen))
            operand->in_place |= plan->schema->operands[slot].in_place & 1U << input->slot;
    operand->in_place_only = plan->schema->operands[slot].spec->in_place_only && operand->span.end > 0;
    tgi_overlap overlap = tgi_self_overlap_of(given);
    if (overlap != TGI_DISJOINT)
        return TGI_FAIL(TG_ERR_OVERLAP, "%s %s itself: it is %s", tgi_operand_label(plan, operand),
                        tgi_overlap_verb(overlap), tgi_layout_phrase(given).text);
    return TG_OK;
}

/* Plans divide by a GPU's figures. */
static tg_status check_target(const tg_target *target) {
    if (!TGI_RESERVED_IS_ZERO(target))
        return TGI_FAIL(TG_ERR_ARGUMENT, "the target's reserved fields are not zero");
    bool is_host = target->arch == 0;
    if (is_host || (target->arch > 0 && target->sm_count > 0 && target->shared_bytes > 0))
        return TG_OK;
    return TGI_FAIL(TG_ERR_ARGUMENT,
                    "the target has arch %d, sm_count %d and shared_bytes %d; expected all "
                    "positive, as tg_describe_target gives them",
                    target->arch, target->sm_count, target->shared_bytes);
}

static tg_status set_target(tg_plan *plan, const tg_target *described) {
    plan->device = tgi_problem_device(&plan->problem);
    if (!described)
        return tg_device_target(plan->device, &plan->target);
    TG_TRY(check_target(described));
    plan->is_described = true;
    plan->target = *described;
    plan->device = described->arch ? TG_CUDA(0) : TG_HOST;
    return TG_OK;
}

/* A plan() that read one would freeze its first value; this way its results show the mistake. */
static void hide_runtime_attrs(tg_plan *plan) {
    const tgi_schema *schema = plan->schema;
    for (int index = 0; index < schema->attr_count; index++) {
        const tg_attr_spec *spec = &schema->op->attrs[index];
        if (spec->runtime && !tgi_is_left_out(spec, plan->problem.attr[index]))
            plan->problem.attr[index] = spec->type == TG_ATTR_FLOAT ? (tg_value){.f = NAN} : spec->fallback;
    }
}

static tg_status check_reach(const tg_plan *plan, const tg_call *call) {
    tgi_gpu_scope scope;
    TG_TRY(tgi_gpu_enter(plan->device, &scope));
    tg_status status = TG_OK;
    for (int i = 0; i < plan->operand_count && status == TG_OK; i++) {
        const tgi_plan_operand *operand = &plan->operands[i];
        const void *data = TGI_OPERAND(call, operand->slot)->data;
        if (operand->span.end > 0 && data && !tgi_gpu_can_reach(plan->device, data))
            status =
                TGI_FAIL(TG_ERR_DEVICE, "%s is said to be on %s, but that GPU cannot reach its data at %p",
                         tgi_operand_label(plan, operand), tgi_device_phrase(plan->device).text, data);
    }
    tgi_gpu_leave(&scope);
    return status;
}

static tg_status describe_call(tg_plan *plan, const tgi_plan_request *request, const tg_problem *problem) {
    const char *list = tgi_backend_list(request->call);
    TG_TRY(tg_backend_list_check(list));
    plan->backend_list = list ? strdup(list) : NULL;
    if (list && !plan->backend_list)
        return TGI_OUT_OF_MEMORY();

    plan->schema = request->op->schema;
    plan->problem = *problem;
    hide_runtime_attrs(plan);
    TG_TRY(set_target(plan, request->target));
    for (int slot = 0; slot < TGI_OPERAND_SLOTS; slot++)
        if (TGI_OPERAND(problem, slot))
            TG_TRY(add_operand(plan, slot, TGI_OPERAND(request->call, slot), TGI_OPERAND(problem, slot)));
    return request->has_real_data && plan->device != TG_HOST ? check_reach(plan, request->call) : TG_OK;
}

tg_status tgi_plan_make(const tgi_plan_request *request, tg_plan **plan) {
    const tgi_schema *schema = request->op->schema;
    const char *name = schema->op->name;
    tg_bound_problem bound;
    TG_TRY(tgi_blame(name, tgi_bind(schema, request->call, &bound)));

    size_t operand_room = 0;
    for (int i = 0; i < TG_MAX_INPUTS; i++)
        operand_room += request->call->in[i] != NULL;
    for (int i = 0; i < TG_MAX_OUTPUTS; i++)
        operand_room += request->call->out[i] != NULL;
    tg_plan *made = calloc(1, sizeof *made + operand_room * sizeof *made->operands);
    if (!made)
        return tgi_blame(name, TGI_OUT_OF_MEMORY());
    tg_status status = tgi_blame(name, describe_call(made, request, &bound.problem));
    if (status == TG_OK)
        status = tgi_choose_backend(request, &bound.problem, made);
    if (status == TG_OK)
        *plan = made;
    else
        tg_plan_destroy(made);
    return status;
}

static tg_status create(const char *op, tgi_plan_request request, tg_plan **plan) {
    if (!plan)
        return TGI_FAIL(TG_ERR_ARGUMENT, "the place for the plan is NULL");
    *plan = NULL;
    TG_TRY(tgi_open_call(op, request.call, &request.op));
    return tgi_plan_make(&request, plan);
}

tg_status tg_plan_create(const char *op, const tg_call *call, tg_plan **plan) {
    return create(op, (tgi_plan_request){.call = call}, plan);
}

tg_status tg_plan_describe(const char *op, const tg_call *call, const tg_target *target, tg_plan **plan) {
    if (target)
        return create(op, (tgi_plan_request){.call = call, .target = target}, plan);
    if (plan)
        *plan = NULL;
    return TGI_FAIL(TG_ERR_ARGUMENT, "tg_plan_describe: the target is NULL");
}

static tg_status move_to_cpu(tg_plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++)
        if (!plan->steps[i].engine || !plan->steps[i].recorded.launch.kernel->host)
            return TGI_FAIL(TG_ERR_UNSUPPORTED,
                            "step %zu of backend %s is no tile kernel, so the CPU cannot run it", i,
                            plan->backend);
    for (int i = 0; i < plan->operand_count; i++) {
        if (plan->operands[i].given.device != TG_HOST)
            return TGI_FAIL(TG_ERR_DEVICE, "%s is on %s, but this plan is for the CPU",
                            tgi_operand_label(plan, &plan->operands[i]),
                            tgi_device_phrase(plan->operands[i].given.device).text);
        plan->operands[i].seen.device = TG_HOST;
    }
    plan->device = TG_HOST;
    plan->is_described = false;
    for (tgi_plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        step->engine = tgi_parts.host_engine;
        TG_TRY(step->engine->prepare(&step->recorded, TG_HOST, &plan->target, &step->prepared));
        step->is_prepared = true;
    }
    return TG_OK;
}

tg_status tg_plan_for_cpu(const char *op, const tg_call *call, const tg_target *target, tg_plan **plan) {
    TG_TRY(tg_plan_describe(op, call, target, plan));
    tg_status status = tgi_blame(op, move_to_cpu(*plan));
    if (status != TG_OK) {
        tg_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}
