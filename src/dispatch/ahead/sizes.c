#include "dispatch/ahead/sizes.h"

#include "base/error.h"
#include "dispatch/schema/extent.h"

#include <stdlib.h>

tgi_size tgi_size_of(const tg_problem *problem) {
    tgi_size size = {0};
    memcpy(size.of, problem->dim, sizeof problem->dim);
    memcpy(size.of + TGI_FIRST_BATCH_EXTENT, problem->batch, (size_t)problem->batch_rank * sizeof *size.of);
    return size;
}

tg_problem tgi_problem_at(const tg_problem *problem, const tgi_size *size) {
    tg_problem wanted = *problem;
    memcpy(wanted.dim, size->of, sizeof wanted.dim);
    memcpy(wanted.batch, size->of + TGI_FIRST_BATCH_EXTENT, sizeof wanted.batch);
    return wanted;
}

bool tgi_range_holds(const tgi_size_range *range, const tgi_size *size) {
    int leader = range->tied ? __builtin_ctz(range->tied) : 0;
    for (int i = 0; i < TGI_EXTENTS; i++) {
        if (size->of[i] < range->first.of[i] || size->of[i] > range->last.of[i])
            return false;
        int64_t offset = size->of[i] - range->first.of[i];
        if (offset % range->step != 0 ||
            (range->tied >> i & 1 && offset != size->of[leader] - range->first.of[leader]))
            return false;
    }
    return true;
}

static void set_shape(const tgi_operand_schema *operand, uint32_t inputs, const tgi_schema *schema,
                      const tg_problem *problem, tg_tensor *tensor) {
    const tg_pattern *pattern = tgi_pattern_given(operand, inputs);
    bool is_transposed =
        operand->transposed_by >= 0 && problem->attr[operand->transposed_by].i && tensor->rank >= 2;
    for (int back = 1; back <= tensor->rank; back++) {
        int64_t *length = &tensor->shape[tensor->rank - (is_transposed && back <= 2 ? 3 - back : back)];
        if (operand->spec->broadcast && back > (int)operand->spec->exact_axes && *length == 1)
            continue;
        *length = back <= pattern->rank
                      ? tgi_extent_value(schema, problem, pattern->axis[pattern->rank - back])
                      : problem->batch[problem->batch_rank - (back - pattern->rank)];
    }
}

/* An axis of one element may have any stride, and zero says nothing of where it lies. */
static int64_t place_in_memory(const tg_tensor *tensor, int axis) {
    int64_t stride = tensor->stride[axis];
    bool is_unknown = stride == 0 || stride > TGI_MAX_BYTES || stride < -TGI_MAX_BYTES;
    return tensor->shape[axis] <= 1 && is_unknown ? TGI_MAX_BYTES : llabs(stride);
}

static int innermost_axis(const tg_tensor *tensor, unsigned among) {
    int found = -1;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (among >> axis & 1 &&
            (found < 0 || place_in_memory(tensor, axis) <= place_in_memory(tensor, found)))
            found = axis;
    return found;
}

static int64_t span_of_axis(int64_t stride, int64_t length) {
    int64_t span = 0;
    return __builtin_mul_overflow(stride, length > 1 ? length : 1, &span) ? INT64_MAX : span;
}

/* The axes keep their order in memory. One that began where the axes within it ended still does. One with
 * room to spare, as in a slice of a buffer, keeps its stride for as long as that room lasts. */
static void set_strides(const tg_tensor *example, tg_tensor *tensor) {
    int64_t old_end = 1, new_end = 1;
    for (unsigned left = (1U << tensor->rank) - 1; left;) {
        int axis = innermost_axis(example, left);
        left &= ~(1U << axis);
        int64_t old = place_in_memory(example, axis);
        if (old == 0)
            continue;
        int64_t stride = old > old_end && old > new_end && old < TGI_MAX_BYTES ? old : new_end;
        tensor->stride[axis] = example->stride[axis] < 0 ? -stride : stride;
        old_end = span_of_axis(old > old_end ? old : old_end, example->shape[axis]);
        new_end = span_of_axis(stride, tensor->shape[axis]);
    }
}

void tgi_resize(const tgi_schema *schema, const tg_call *example, const tg_problem *problem,
                const tgi_size *size, tgi_sized_call *resized) {
    tg_problem wanted = tgi_problem_at(problem, size);
    uint32_t inputs = 0;
    for (int slot = 0; slot < TG_MAX_INPUTS; slot++)
        inputs |= (uint32_t)(example->in[slot] != NULL) << slot;
    resized->call = *example;
    for (int slot = 0; slot < TGI_OPERAND_SLOTS; slot++) {
        const tg_tensor *given = TGI_OPERAND(example, slot);
        tg_tensor *tensor = &resized->operands[slot];
        if (!given)
            continue;
        *tensor = *given;
        set_shape(&schema->operands[slot], inputs, schema, &wanted, tensor);
        if (memcmp(tensor->shape, given->shape, (size_t)given->rank * sizeof *given->shape) != 0)
            set_strides(given, tensor);
        if (tgi_is_output(slot))
            resized->call.out[slot - TGI_FIRST_OUTPUT_SLOT] = tensor;
        else
            resized->call.in[slot] = tensor;
    }
}

/* Asking what was tuned would take a lock that calls need, and the tuner has compiled its kernels already. */
tg_status tgi_compile_call_soon(const tgi_registered_op *op, const tg_call *call, tg_device device,
                                const tg_target *target, tgi_turn turn) {
    tgi_choices untuned = {0};
    tg_plan *plan = NULL;
    TG_TRY(tgi_plan_make(
        &(tgi_plan_request){.op = op, .call = call, .target = target, .is_quiet = true, .choices = &untuned},
        &plan));
    tgi_compile_soon(plan, 0, device, turn);
    tg_plan_destroy(plan);
    return TG_OK;
}
