#include "dispatch/schema/shapes.h"

#include "base/error.h"
#include "dispatch/schema/extent.h"
#include "dispatch/tensor/tensor.h"

#include <string.h>

static const tg_pattern *pattern_of(const tgi_shapes *shapes, int slot) {
    return tgi_pattern_given(&shapes->schema->operands[slot], shapes->inputs);
}

static int64_t extent_value(const tgi_shapes *shapes, tg_extent extent) {
    return tgi_extent_value(shapes->schema, shapes->problem, extent);
}

static bool is_known(const tgi_shapes *shapes, tg_extent extent) {
    for (uint32_t rest = tgi_extent_dims(shapes->schema, extent); rest; rest &= rest - 1)
        if (!shapes->dim_source[__builtin_ctz(rest)])
            return false;
    return true;
}

/* ", where K = 300 from input a, group = 128". */
static void write_names(tgi_writer *writer, const tgi_shapes *shapes, tg_extent extent) {
    const tgi_schema *schema = shapes->schema;
    const char *lead = ", where";
    for (uint32_t rest = tgi_extent_dims(schema, extent); rest; rest &= rest - 1, lead = ",") {
        int index = __builtin_ctz(rest);
        tgi_write(writer, "%s %s = %lld from %s", lead, schema->dim_names[index],
                  (long long)shapes->problem->dim[index], shapes->dim_source[index]->label);
    }
    for (uint32_t rest = tgi_extent_attrs(schema, extent); rest; rest &= rest - 1, lead = ",") {
        int index = __builtin_ctz(rest);
        tgi_write(writer, "%s %s = %lld", lead, schema->op->attrs[index].name,
                  (long long)shapes->problem->attr[index].i);
    }
}

static tg_status undetermined(const tgi_shapes *shapes, int slot) {
    return TGI_FAIL(TG_ERR_SHAPE, "the inputs do not determine the shape %s of %s",
                    pattern_of(shapes, slot)->text, shapes->schema->operands[slot].label);
}

static tg_status axis_length(const tgi_shapes *shapes, int slot, tg_extent extent, int64_t *length) {
    if (!is_known(shapes, extent))
        return undetermined(shapes, slot);
    *length = extent_value(shapes, extent);
    if (*length >= 0)
        return TG_OK;
    char names[4 * sizeof(tgi_phrase)] = "";
    write_names(TGI_END_OF(names), shapes, extent);
    return TGI_FAIL(TG_ERR_SHAPE,
                    "the shape %s of %s has an extent that is negative, divides by zero or "
                    "overflows%s",
                    pattern_of(shapes, slot)->text, shapes->schema->operands[slot].label, names);
}

/* "input b has shape [5, 3]; expected [K, N], where K = 4 from input a". `fault` is the extent that does not
 * fit; without one, the rank or the batch is at fault. */
static tg_status mismatch(const tgi_shapes *shapes, int slot, const tg_tensor *tensor,
                          const tg_extent *fault) {
    const tgi_operand_schema *operand = &shapes->schema->operands[slot];
    const tg_problem *problem = shapes->problem;
    char text[4 * sizeof(tgi_phrase)] = "";
    tgi_writer writer = {.buffer = text, .size = sizeof text};

    if (operand->transposed_by >= 0 && problem->attr[operand->transposed_by].i && tensor->rank >= 2) {
        tg_tensor given = tg_swap_axes(tensor, -1, -2);
        tgi_write(&writer, "%s, which %s makes ", tgi_shape_phrase(&given).text,
                  operand->spec->transposed_by);
    }
    bool all_broadcast = operand->spec->broadcast && !operand->spec->exact_axes;
    tgi_write(&writer, "%s; expected %s%s", tgi_shape_phrase(tensor).text,
              all_broadcast ? "one that broadcasts to " : "", pattern_of(shapes, slot)->text);
    if (fault && is_known(shapes, *fault))
        write_names(&writer, shapes, *fault);
    if (fault && fault->index == TG_FORMULA)
        tgi_write(&writer, ", which makes that extent %lld", (long long)extent_value(shapes, *fault));
    if (!fault && operand->pattern.has_batch && shapes->batch_source)
        tgi_write(&writer, ", where ... = %s from %s",
                  tgi_list_phrase(problem->batch_rank, problem->batch).text, shapes->batch_source->label);
    return TGI_FAIL(TG_ERR_SHAPE, "%s has shape %s", operand->label, text);
}

/* Checks a known extent, or solves for an unknown one. A formula waits: a later operand may give its names.
 */
static bool match_extent(tgi_shapes *shapes, int slot, tg_extent extent, int64_t value) {
    if (extent.index == TG_FORMULA)
        return true;
    if (is_known(shapes, extent))
        return extent_value(shapes, extent) == value;
    if (value < extent.offset || (value - extent.offset) % extent.scale != 0)
        return false;
    shapes->problem->dim[extent.index] = (value - extent.offset) / extent.scale;
    shapes->dim_source[extent.index] = &shapes->schema->operands[slot];
    return true;
}

static bool match_batch(tgi_shapes *shapes, int slot, int rank, const int64_t *shape) {
    tg_problem *problem = shapes->problem;
    size_t bytes = (size_t)rank * sizeof *shape;
    if (shapes->batch_source)
        return rank == problem->batch_rank && memcmp(problem->batch, shape, bytes) == 0;
    shapes->batch_source = &shapes->schema->operands[slot];
    problem->batch_rank = rank;
    memcpy(problem->batch, shape, bytes);
    return true;
}

tg_status tgi_shapes_match(tgi_shapes *shapes, int slot, const tg_tensor *tensor) {
    const tg_pattern *pattern = pattern_of(shapes, slot);
    int leading = tensor->rank - pattern->rank;
    if (leading < 0 ||
        (pattern->has_batch ? !match_batch(shapes, slot, leading, tensor->shape) : leading > 0))
        return mismatch(shapes, slot, tensor, NULL);
    for (int axis = 0; axis < pattern->rank; axis++)
        if (!match_extent(shapes, slot, pattern->axis[axis], tensor->shape[leading + axis]))
            return mismatch(shapes, slot, tensor, &pattern->axis[axis]);
    return TG_OK;
}

/* Whether this length, of an axis of the pattern, broadcasts. */
static bool may_repeat(const tgi_shapes *shapes, int slot, int axis, int64_t length) {
    const tg_operand_spec *spec = shapes->schema->operands[slot].spec;
    return length == 1 && spec->broadcast && axis < pattern_of(shapes, slot)->rank - (int)spec->exact_axes;
}

tg_status tgi_shapes_check_formulas(const tgi_shapes *shapes, int slot, const tg_tensor *tensor) {
    const tg_pattern *pattern = pattern_of(shapes, slot);
    int leading = tensor->rank - pattern->rank;
    for (int axis = leading < 0 ? -leading : 0; axis < pattern->rank; axis++) {
        int64_t given = tensor->shape[leading + axis], length = 0;
        if (pattern->axis[axis].index != TG_FORMULA)
            continue;
        TG_TRY(axis_length(shapes, slot, pattern->axis[axis], &length));
        if (given != length && !may_repeat(shapes, slot, axis, given))
            return mismatch(shapes, slot, tensor, &pattern->axis[axis]);
    }
    return TG_OK;
}

/* NumPy's rule: axes line up at the right, and 1 or a missing axis fits anything. */
static bool broadcast_batch(tgi_shapes *shapes, int slot, int rank, const int64_t *shape) {
    tg_problem *problem = shapes->problem;
    if (!shapes->batch_source) {
        shapes->batch_can_grow = true;
        return match_batch(shapes, slot, rank, shape);
    }
    int joint_rank = rank > problem->batch_rank ? rank : problem->batch_rank;
    int64_t joint[TG_MAX_RANK] = {0};
    for (int back = 1; back <= joint_rank; back++) {
        int64_t known = back <= problem->batch_rank ? problem->batch[problem->batch_rank - back] : 1;
        int64_t given = back <= rank ? shape[rank - back] : 1;
        if (known != given && known != 1 && given != 1)
            return false;
        joint[joint_rank - back] = known == 1 ? given : known;
    }
    if (match_batch(shapes, slot, joint_rank, joint))
        return true;
    if (!shapes->batch_can_grow)
        return false;
    shapes->batch_source = NULL;
    return match_batch(shapes, slot, joint_rank, joint);
}

tg_status tgi_shapes_match_broadcast(tgi_shapes *shapes, int slot, const tg_tensor *tensor) {
    const tg_pattern *pattern = pattern_of(shapes, slot);
    int leading = tensor->rank - pattern->rank;
    int exact = (int)shapes->schema->operands[slot].spec->exact_axes;
    if (tensor->rank < exact)
        return mismatch(shapes, slot, tensor, NULL);
    if (pattern->has_batch ? !broadcast_batch(shapes, slot, leading > 0 ? leading : 0, tensor->shape)
                           : leading > 0)
        return mismatch(shapes, slot, tensor, NULL);
    for (int axis = leading < 0 ? -leading : 0; axis < pattern->rank; axis++) {
        int64_t value = tensor->shape[leading + axis];
        if (!may_repeat(shapes, slot, axis, value) && !match_extent(shapes, slot, pattern->axis[axis], value))
            return mismatch(shapes, slot, tensor, &pattern->axis[axis]);
    }
    return TG_OK;
}

tg_status tgi_shapes_infer(const tgi_shapes *shapes, int slot, tg_tensor *tensor) {
    const tgi_operand_schema *operand = &shapes->schema->operands[slot];
    const tg_pattern *pattern = pattern_of(shapes, slot);
    int leading = pattern->has_batch ? shapes->problem->batch_rank : 0;
    if (leading + pattern->rank > TG_MAX_RANK)
        return TGI_FAIL(TG_ERR_SHAPE, "%s would have rank %d; the limit is %d", operand->label,
                        leading + pattern->rank, TG_MAX_RANK);
    if (pattern->has_batch && !shapes->batch_source)
        return undetermined(shapes, slot);
    tensor->rank = leading + pattern->rank;
    memcpy(tensor->shape, shapes->problem->batch, (size_t)leading * sizeof *tensor->shape);
    for (int axis = 0; axis < pattern->rank; axis++)
        TG_TRY(axis_length(shapes, slot, pattern->axis[axis], &tensor->shape[leading + axis]));
    return tgi_check_shape(tensor, operand->label);
}

tg_status tgi_shapes_expand(tgi_shapes *shapes, int slot, tg_tensor *tensor) {
    const tg_pattern *pattern = pattern_of(shapes, slot);
    for (const tg_extent *extent = pattern->axis; extent < pattern->axis + pattern->rank; extent++)
        if (!is_known(shapes, *extent) && !match_extent(shapes, slot, *extent, 1))
            return mismatch(shapes, slot, tensor, extent);
    TG_TRY(tgi_shapes_check_formulas(shapes, slot, tensor));

    tg_tensor given = *tensor;
    TG_TRY(tgi_shapes_infer(shapes, slot, tensor));
    for (int axis = 0; axis < tensor->rank; axis++) {
        int from = axis - (tensor->rank - given.rank);
        tensor->stride[axis] = from >= 0 && given.shape[from] == tensor->shape[axis] ? given.stride[from] : 0;
    }
    return TG_OK;
}
