#include "layout.h"

#include <string.h>

/* The length of "[B, H, S," in "[B, H, S, D]". 0 if that leaves fewer than two axes to order. */
static size_t leading_length(const char *pattern) {
    const char *last = strrchr(pattern, ',');
    return last && (last != strchr(pattern, ',') || strstr(pattern, "...")) ? (size_t)(last - pattern) + 1
                                                                            : 0;
}

layout_model layout_model_of(const tg_op *op, int output) {
    const tg_operand_spec *own = &op->outputs[output];
    size_t leading = leading_length(own->shape);
    layout_model model = {-1, 1};
    for (int index = 0; !own->transposed_by && index < TG_MAX_INPUTS && op->inputs[index].name; index++) {
        const tg_operand_spec *input = &op->inputs[index];
        if (input->transposed_by)
            continue;
        if (strcmp(input->shape, own->shape) == 0)
            return (layout_model){index, 0};
        if (model.input < 0 && leading && leading == leading_length(input->shape) &&
            strncmp(input->shape, own->shape, leading) == 0)
            model.input = index;
    }
    return model;
}

void layout_follow(const tg_op *op, const tg_call *call, int output, tg_tensor *tensor) {
    layout_model model = tensor->rank > 1 ? layout_model_of(op, output) : (layout_model){-1, 0};
    const tg_tensor *input = model.input < 0 ? NULL : call->in[model.input];
    if (!input || input->rank != tensor->rank || tg_element_count(tensor) == 0)
        return;
    int order[TG_MAX_RANK], count = 0; /* the axes longer than 1, outermost first */
    for (int axis = 0; axis < tensor->rank - model.fixed_axes; axis++) {
        if (tensor->shape[axis] == 1)
            continue;
        if (input->shape[axis] != tensor->shape[axis] || input->stride[axis] <= 0)
            return;
        int place = count++;
        for (; place > 0 && input->stride[order[place - 1]] < input->stride[axis]; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    for (int64_t stride = model.fixed_axes ? tensor->shape[tensor->rank - 1] : 1; count-- > 0;) {
        tensor->stride[order[count]] = stride;
        stride *= tensor->shape[order[count]];
    }
}

static bool has_same_shape(const tg_tensor *a, const tg_tensor *b) {
    return a->rank == b->rank && memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0;
}

bool layout_has_twins(const tg_op *op, const tg_call *call) {
    const tg_operand_spec *own = op->outputs, *first = op->inputs;
    const tg_tensor *model = call->in[0];
    if (!model || !(TG_TYPE(model->dtype) & TG_FLOATS) || !own->like || strcmp(own->like, first->name) != 0 ||
        strcmp(own->shape, first->shape) != 0 || own->transposed_by || first->transposed_by ||
        own->when_given.input || first->when_given.input || own->in_place_only)
        return false;
    int64_t stride = 1;
    for (int axis = model->rank; axis-- > 0; stride *= model->shape[axis])
        if (model->stride[axis] != stride || model->shape[axis] == 0)
            return false;
    for (int index = 1; first->broadcast && index < TG_MAX_INPUTS; index++)
        if (call->in[index] && !has_same_shape(call->in[index], model))
            return false;
    return true;
}

bool layout_is_same(const tg_tensor *a, const tg_tensor *b) {
    bool is_same = a->dtype == b->dtype && a->rank == b->rank;
    for (int axis = 0; is_same && axis < a->rank; axis++)
        is_same = a->shape[axis] == b->shape[axis] && a->stride[axis] == b->stride[axis];
    return is_same;
}
