#include "harness/cases/call.h"

#include <math.h>
#include <string.h>

static bool is_transposed(const tgh_case *item, const tg_operand_spec *spec) {
    int attr = spec->transposed_by ? tgh_find_attr(item->op, spec->transposed_by) : -1;
    return attr >= 0 && tgh_attr(item, attr).i;
}

/* The shape that a caller passes, before the op sees it expanded or transposed. */
static tg_status stored_shape(const tgh_case *item, int operand, tgh_shape *shape) {
    const tg_operand_spec *spec = tgh_spec(item->op, operand);
    const tg_pattern *pattern = tgh_case_pattern(item, operand);
    if (item->operand[operand].has_shape) {
        *shape = item->operand[operand].shape;
        return TG_OK;
    }
    *shape = pattern->has_batch ? item->batch : (tgh_shape){0};
    if (shape->rank + pattern->rank > TG_MAX_RANK)
        return tg_fail(TG_ERR_SHAPE, "%s: %s would have %d axes, and %d is the most", item->op->name,
                       spec->name, shape->rank + pattern->rank, TG_MAX_RANK);
    tg_problem names = {.op = item->op};
    memcpy(names.dim, item->dim, sizeof names.dim);
    for (int i = 0; i < TG_MAX_ATTRS; i++)
        names.attr[i] = tgh_attr(item, i);
    for (int axis = 0; axis < pattern->rank; axis++) {
        int64_t extent = tg_extent_value(&names, pattern->axis[axis]);
        /* Binding says what is wrong with a formula that has no value. */
        shape->extent[shape->rank++] = extent >= 0                               ? extent
                                       : pattern->axis[axis].index == TG_FORMULA ? 0
                                                                                 : INT64_MAX;
    }
    if (is_transposed(item, spec) && shape->rank >= 2) {
        int64_t *last = &shape->extent[shape->rank - 1], cols = last[0];
        last[0] = last[-1];
        last[-1] = cols;
    }
    return TG_OK;
}

static tg_status describe_operand(const tgh_case *item, int operand, tg_device device, tg_tensor *tensor) {
    tgh_shape shape;
    TG_TRY(stored_shape(item, operand, &shape));
    double room = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        room *= (double)shape.extent[axis] + 1;
    if (room > 0x1p48)
        return tg_fail(TG_ERR_SHAPE, "%s: %s would need room for %.3g elements, which no machine has",
                       item->op->name, tgh_spec(item->op, operand)->name, room);
    *tensor = tg_view(NULL, tgh_dtype(item, operand), device, shape.rank, shape.extent);
    tgh_lay_out(tensor, item->operand[operand].layout);
    return TG_OK;
}

static tg_status put_in_place(const tgh_case *item, int operand, tgh_call *call) {
    int source = item->operand[operand].overwrites;
    const tg_tensor *input = &call->tensor[source];
    tg_tensor *output = &call->tensor[operand];
    if (input->dtype != output->dtype || input->rank != output->rank ||
        memcmp(input->shape, output->shape, (size_t)input->rank * sizeof *input->shape) != 0)
        return tg_fail(TG_ERR_ARGUMENT, "%s: to be in place, %s needs the type and shape of %s",
                       item->op->name, tgh_spec(item->op, operand)->name, item->op->inputs[source].name);
    *output = *input;
    return TG_OK;
}

tg_status tgh_describe(const tgh_case *item, tg_device device, tgh_call *call) {
    memset(call, 0, sizeof *call);
    for (int i = 0; i < TGH_OPERANDS; i++) {
        if (!item->operand[i].present)
            continue;
        TG_TRY(describe_operand(item, i, device, &call->tensor[i]));
        if (item->operand[i].is_in_place)
            TG_TRY(put_in_place(item, i, call));
        if (i < TGH_FIRST_OUTPUT)
            call->call.in[i] = &call->tensor[i];
        else
            call->call.out[i - TGH_FIRST_OUTPUT] = &call->tensor[i];
    }
    for (int i = 0; i < TG_MAX_ATTRS; i++) {
        const tg_attr_spec *spec = &item->op->attrs[i];
        /* A run-time attribute does not change the problem, so a line may leave out even a required one. */
        if (!item->has_attr[i] && !(spec->required && spec->runtime))
            continue;
        call->call.attrs[i] = (tg_attr){spec->name, spec->type, tgh_attr(item, i)};
        if (spec->type == TG_ATTR_STR) {
            call->choice[i] = tgh_word_at(spec->choices, item->attr[i].i);
            call->call.attrs[i].value.s = call->choice[i].text;
        }
    }
    return TG_OK;
}

tg_status tgh_bind(const tgh_case *item, tg_bound_problem *bound) {
    tgh_call call;
    TG_TRY(tgh_describe(item, TG_HOST, &call));
    return tg_problem_bind(item->op->name, &call.call, bound);
}

double tgh_work(const tg_problem *problem) {
    double elements = 0;
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_tensor *tensor = tgh_tensor(problem, i);
        elements += tensor ? (double)tg_element_count(tensor) : 0;
    }
    return fmax(elements, problem->op->flops ? problem->op->flops(problem) / 2 : 0);
}

tgh_traits tgh_traits_of(const tgh_case *item) {
    tg_bound_problem bound;
    if (tgh_bind(item, &bound) != TG_OK)
        return (tgh_traits){0};
    tgh_traits traits = {.is_valid = true, .work = tgh_work(&bound.problem)};
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_tensor *tensor = tgh_tensor(&bound.problem, i);
        if (tensor) {
            traits.is_empty |= tg_element_count(tensor) == 0;
            traits.is_far |= item->operand[i].layout == TGH_FAR;
            traits.elements = fmax(traits.elements, (double)tg_element_count(tensor));
        }
    }
    return traits;
}
