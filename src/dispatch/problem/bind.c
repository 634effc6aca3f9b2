#include "dispatch/problem/bind.h"

#include "base/error.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/schema/shapes.h"
#include "dispatch/tensor/device.h"
#include "dispatch/tensor/tensor.h"

typedef struct binder {
    const tgi_schema *schema;
    const tg_call *call;
    tg_bound_problem *bound;
    tgi_shapes shapes;
    int first_slot; /* of the first operand bound, whose device the others share; -1 before that */
} binder;

tg_status tgi_open_call(const char *name, const tg_call *call, const tgi_registered_op **op) {
    TG_TRY(tgi_find_op(name, op));
    if (!call)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s: the call is NULL", name);
    if (!TGI_RESERVED_IS_ZERO(call))
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s: the call's reserved fields are not zero", name);
    return TG_OK;
}

tg_device tgi_problem_device(const tg_problem *problem) {
    for (int slot = 0; slot < TGI_OPERAND_SLOTS; slot++)
        if (TGI_OPERAND(problem, slot))
            return TGI_OPERAND(problem, slot)->device;
    return TG_HOST;
}

/* ---- One operand ---- */

static tg_status check_presence(const tgi_schema *schema, const tg_call *call, int slot) {
    const tgi_operand_schema *operand = &schema->operands[slot];
    bool is_output = tgi_is_output(slot), present = TGI_OPERAND(call, slot) != NULL;
    const char *array = is_output ? "out" : "in";
    int place = is_output ? slot - TGI_FIRST_OUTPUT_SLOT : slot;
    int count = is_output ? schema->output_count : schema->input_count;
    if (present && !operand->spec)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s[%d] is set, but the op has %d %sput%s", array, place, count,
                        array, count == 1 ? "" : "s");
    if (!present && operand->spec && !operand->spec->optional)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s is required, but %s[%d] is NULL", operand->label, array, place);
    return TG_OK;
}

static tg_status check_same_device(binder *binder, int slot, tg_device device) {
    if (device == TGI_MISNAMED_DEVICE)
        return tgi_check_device(device);
    if (binder->first_slot < 0) {
        binder->first_slot = slot;
        return TG_OK;
    }
    tg_device expected = tgi_problem_device(&binder->bound->problem);
    if (device == expected)
        return TG_OK;
    const tgi_operand_schema *operands = binder->schema->operands;
    return TGI_FAIL(TG_ERR_DEVICE, "%s is on %s, but %s is on %s", operands[slot].label,
                    tgi_device_phrase(device).text, operands[binder->first_slot].label,
                    tgi_device_phrase(expected).text);
}

static bool is_allowed(const binder *binder, int slot, tg_dtype dtype) {
    return tg_dtype_size(dtype) &&
           (tgi_allowed_types(binder->schema, &binder->bound->problem, slot) & TG_TYPE(dtype));
}

static tg_status wrong_type(const binder *binder, int slot, tg_dtype dtype) {
    const tg_problem *problem = &binder->bound->problem;
    const tgi_operand_schema *operand = &binder->schema->operands[slot];
    tgi_phrase expected;
    tgi_writer writer = tgi_phrase_writer(&expected);
    for (uint32_t rest = tgi_allowed_types(binder->schema, problem, slot); rest;) {
        const char *name = tg_dtype_name((tg_dtype)__builtin_ctz(rest));
        rest &= rest - 1;
        const char *separator = rest ? ", " : " or ";
        tgi_write(&writer, "%s%s", writer.length ? separator : "", name);
    }
    const tg_tensor *model = operand->like < 0 ? NULL : TGI_OPERAND(problem, operand->like);
    if (model)
        tgi_write(&writer, ", since %s is %s", binder->schema->operands[operand->like].label,
                  tg_dtype_name(model->dtype));
    return TGI_FAIL(TG_ERR_DTYPE, "%s is %s; expected %s", operand->label, tg_dtype_name(dtype),
                    expected.text);
}

static void apply_transpose(const binder *binder, int slot, tg_tensor *tensor) {
    int attr = binder->schema->operands[slot].transposed_by;
    if (attr >= 0 && binder->bound->problem.attr[attr].i && tensor->rank >= 2)
        *tensor = tg_swap_axes(tensor, -1, -2);
}

/* A stride that is never stepped along may be anything, but must not overflow a backend's arithmetic. */
static void tame_unused_strides(tg_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->stride[axis] > TGI_MAX_BYTES || tensor->stride[axis] < -TGI_MAX_BYTES)
            tensor->stride[axis] = 0;
}

static tg_status bind_operand(binder *binder, int slot, const tg_tensor *given) {
    const tgi_operand_schema *operand = &binder->schema->operands[slot];
    TG_TRY(check_same_device(binder, slot, given->device));
    TG_TRY(tgi_check_tensor(given, operand->label));
    if (!is_allowed(binder, slot, given->dtype))
        return wrong_type(binder, slot, given->dtype);
    tg_tensor *tensor = tgi_bound_place(binder->bound, slot, given);
    tame_unused_strides(tensor);
    apply_transpose(binder, slot, tensor);
    return operand->spec->broadcast ? TG_OK : tgi_shapes_match(&binder->shapes, slot, tensor);
}

/* ---- The whole call ---- */

static tg_status bind_inputs(binder *binder) {
    const tgi_schema *schema = binder->schema;
    tg_bound_problem *bound = binder->bound;
    bound->problem = (tg_problem){.op = schema->op};
    binder->shapes = (tgi_shapes){.schema = schema, .problem = &bound->problem};
    binder->first_slot = -1;
    for (int slot = 0; slot < TG_MAX_INPUTS; slot++)
        binder->shapes.inputs |= (uint32_t)(binder->call->in[slot] != NULL) << slot;

    for (int slot = 0; slot < TGI_OPERAND_SLOTS; slot++)
        TG_TRY(check_presence(schema, binder->call, slot));
    TG_TRY(tgi_resolve_attrs(schema, binder->call->attrs, bound->problem.attr));
    for (int slot = 0; slot < schema->input_count; slot++)
        if (binder->call->in[slot])
            TG_TRY(bind_operand(binder, slot, binder->call->in[slot]));
    return TG_OK;
}

static tg_status broadcast_inputs(binder *binder) {
    tg_bound_problem *bound = binder->bound;
    const tg_operand_spec *specs = binder->schema->op->inputs;
    for (int slot = 0; slot < TG_MAX_INPUTS; slot++)
        if (bound->problem.in[slot] && specs[slot].broadcast)
            TG_TRY(tgi_shapes_match_broadcast(&binder->shapes, slot, &bound->in[slot]));
    for (int slot = 0; slot < TG_MAX_INPUTS; slot++)
        if (bound->problem.in[slot] && specs[slot].broadcast)
            TG_TRY(tgi_shapes_expand(&binder->shapes, slot, &bound->in[slot]));
    return TG_OK;
}

static tg_status infer_output(const binder *binder, int slot, tg_tensor *output) {
    const tg_problem *problem = &binder->bound->problem;
    tg_tensor inferred = {.dtype = output->dtype};
    if (!is_allowed(binder, slot, inferred.dtype))
        inferred.dtype = tgi_default_type(binder->schema, problem, slot);
    TG_TRY(tgi_shapes_infer(&binder->shapes, slot, &inferred));
    apply_transpose(binder, slot, &inferred);
    tg_device device = binder->first_slot < 0 ? output->device : tgi_problem_device(problem);
    *output = tg_view(output->data, inferred.dtype, device, inferred.rank, inferred.shape);
    return TG_OK;
}

/* An output that is also an input, as in place, is described already: it is only checked. */
static bool needs_describing(const tg_call *call, int output) {
    for (int input = 0; input < TG_MAX_INPUTS; input++)
        if (call->in[input] == call->out[output])
            return false;
    return true;
}

/* With `inferred`, describes the outputs there and binds those, in place of the call's. */
static tg_status bind_call(const tgi_schema *schema, const tg_call *call, tg_bound_problem *bound,
                           tg_tensor *inferred) {
    binder binder = {.schema = schema, .call = call, .bound = bound};
    TG_TRY(bind_inputs(&binder));
    TG_TRY(broadcast_inputs(&binder));
    for (int i = 0; i < schema->output_count; i++) {
        if (!call->out[i])
            continue;
        const tg_tensor *output = call->out[i];
        if (inferred && needs_describing(call, i)) {
            inferred[i] = *output;
            TG_TRY(infer_output(&binder, TGI_FIRST_OUTPUT_SLOT + i, &inferred[i]));
            output = &inferred[i];
        }
        TG_TRY(bind_operand(&binder, TGI_FIRST_OUTPUT_SLOT + i, output));
    }
    for (int slot = 0; schema->term_count > 0 && slot < TGI_OPERAND_SLOTS; slot++)
        if (TGI_OPERAND(&bound->problem, slot))
            TG_TRY(tgi_shapes_check_formulas(&binder.shapes, slot, TGI_OPERAND(&bound->problem, slot)));
    return schema->op->check ? schema->op->check(&bound->problem) : TG_OK;
}

tg_status tgi_bind(const tgi_schema *schema, const tg_call *call, tg_bound_problem *bound) {
    return bind_call(schema, call, bound, NULL);
}

tg_status tg_problem_bind(const char *op, const tg_call *call, tg_bound_problem *bound) {
    const tgi_registered_op *found = NULL;
    TG_TRY(tgi_open_call(op, call, &found));
    if (!bound)
        return TGI_FAIL(TG_ERR_ARGUMENT, "%s: the problem to fill in is NULL", op);
    return tgi_blame(op, tgi_bind(found->schema, call, bound));
}

tg_status tg_infer(const char *op, const tg_call *call) {
    const tgi_registered_op *found = NULL;
    TG_TRY(tgi_open_call(op, call, &found));
    tg_bound_problem bound;
    tg_tensor inferred[TG_MAX_OUTPUTS] = {{0}};
    TG_TRY(tgi_blame(op, bind_call(found->schema, call, &bound, inferred)));
    for (int i = 0; i < TG_MAX_OUTPUTS; i++)
        if (call->out[i] && needs_describing(call, i))
            *call->out[i] = inferred[i];
    return TG_OK;
}
