#include "dispatch/run/match.h"

#include "base/error.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/tensor/device.h"

#include <string.h>

static inline uint32_t present_slots(const tg_call *call) {
    uint32_t present = 0;
#pragma GCC unroll 32
    for (int slot = 0; slot < TGI_OPERAND_SLOTS; slot++)
        present |= (uint32_t)(TGI_OPERAND(call, slot) != NULL) << slot;
    return present;
}

static inline bool same_description(const tg_tensor *planned, const tg_tensor *given) {
    if (planned->dtype != given->dtype || planned->device != given->device || planned->rank != given->rank)
        return false;
    for (int axis = 0; axis < planned->rank; axis++)
        if (planned->shape[axis] != given->shape[axis] || planned->stride[axis] != given->stride[axis])
            return false;
    return true;
}

/* NULL if none differs. The call has the plan's operands. */
static inline const tgi_plan_operand *changed_operand(const tg_plan *plan, const tg_call *call) {
    for (const tgi_plan_operand *each = plan->operands; each < plan->operands + plan->operand_count; each++)
        if (!same_description(&each->given, TGI_OPERAND(call, each->slot)))
            return each;
    return NULL;
}

/* A run-time attribute may take another value, but may not come or go. */
static inline bool may_become(const tg_plan *plan, int index, tg_value value) {
    const tg_attr_spec *spec = &plan->schema->op->attrs[index];
    return spec->runtime && !tgi_is_left_out(spec, value) &&
           !tgi_is_left_out(spec, plan->problem.attr[index]);
}

/* -1 if none differs. */
static inline int changed_attr(const tg_plan *plan, const tg_value *attr) {
    for (int index = 0; index < plan->schema->attr_count; index++)
        if (attr[index].i != plan->problem.attr[index].i && !may_become(plan, index, attr[index]))
            return index;
    return -1;
}

static inline bool same_list(const char *first, const char *second) {
    return first && second ? strcmp(first, second) == 0 : first == second;
}

bool tgi_plan_matches(const tg_plan *plan, const tg_call *call, const tg_value *attr) {
    return present_slots(call) == plan->present && !changed_operand(plan, call) &&
           changed_attr(plan, attr) < 0 && same_list(plan->backend_list, tgi_backend_list(call));
}

/* ---- Messages ---- */

static tg_status presence_mismatch(const tg_plan *plan, int slot) {
    const tgi_operand_schema *operand = &plan->schema->operands[slot];
    if (plan->present >> slot & 1)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s is NULL, but the plan was made with it", operand->label);
    return TGI_FAIL(TG_ERR_ARGUMENT, "%s is set, but the plan was made without it",
                    operand->spec ? operand->label : "a surplus operand");
}

static tg_status operand_mismatch(const char *label, const tg_tensor *planned, const tg_tensor *given) {
    if (given->device != planned->device)
        return TGI_FAIL(TG_ERR_DEVICE, "%s is on %s, but the plan was made for %s", label,
                        tgi_device_phrase(given->device).text, tgi_device_phrase(planned->device).text);
    TG_TRY(tgi_check_shape(given, label));
    return TGI_FAIL(given->dtype == planned->dtype ? TG_ERR_SHAPE : TG_ERR_DTYPE,
                    "%s is %s, but the plan was made for %s", label, tgi_layout_phrase(given).text,
                    tgi_layout_phrase(planned).text);
}

tg_status tgi_plan_mismatch(const tg_plan *plan, const tg_call *call, const tg_value *attr) {
    uint32_t changed_slots = present_slots(call) ^ plan->present;
    if (changed_slots)
        return presence_mismatch(plan, __builtin_ctz(changed_slots));
    const tgi_plan_operand *operand = changed_operand(plan, call);
    if (operand)
        return operand_mismatch(tgi_operand_label(plan, operand), &operand->given,
                                TGI_OPERAND(call, operand->slot));
    int index = changed_attr(plan, attr);
    if (index >= 0) {
        const tg_attr_spec *spec = &plan->schema->op->attrs[index];
        if (spec->runtime && tgi_is_left_out(spec, attr[index]))
            return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is left out, but the plan was made with it",
                            spec->name);
        return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is %s, but the plan was made for %s", spec->name,
                        tgi_attr_phrase(spec, attr[index]).text,
                        tgi_attr_phrase(spec, plan->problem.attr[index]).text);
    }
    const char *list = tgi_backend_list(call);
    return TGI_FAIL(TG_ERR_ARGUMENT, "the backend list is \"%s\", but the plan was made for \"%s\"",
                    list ? list : "", plan->backend_list ? plan->backend_list : "");
}
