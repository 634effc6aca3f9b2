#include "harness/operands/operands.h"
#include "base/system/memory.h"
#include "measure/data.h"
#include <stdlib.h>

static const tgh_buffer *buffer_of(const tgh_operands *operands, int index) {
    const tgh_operand *operand = &operands->item.operand[index];
    return &operands->buffer[operand->is_in_place ? operand->overwrites : index];
}

static bool owns_buffer(const tgh_case *item, int index) {
    return item->operand[index].present && !item->operand[index].is_in_place;
}

static bool is_overwritten(const tgh_case *item, int input) {
    for (int i = TGH_FIRST_OUTPUT; i < TGH_OPERANDS; i++)
        if (item->operand[i].present && item->operand[i].is_in_place && item->operand[i].overwrites == input)
            return true;
    return false;
}

/* Linux grants more memory than it has and then kills the process, so ask first. */
tg_status tgh_check_room(const tgh_call *call, size_t copies) {
    double bytes = (double)call->call.workspace_size * (double)copies,
           memory = (double)tgi_installed_memory();
    for (int i = 0; i < TGH_OPERANDS; i++)
        bytes += (double)tgh_bytes(&call->tensor[i]) * (double)copies;
    if (bytes > 0.75 * memory)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "the operands need %.1f GB, too much of the host's %.1f GB",
                       bytes / 1e9, memory / 1e9);
    return TG_OK;
}

/* An integer operand's `fill` gives it its range, and starts from small values. */
static tgi_data data_of(const tgh_case *item, int input) {
    bool has_range = item->op->inputs[input].fill && !tgi_is_float(tgh_dtype(item, input));
    return has_range ? TGI_SMALL : item->operand[input].data;
}

static tg_status make_values(tgh_operands *operands) {
    const tgh_case *item = &operands->item;
    tgh_call call;
    TG_TRY(tgh_describe(item, TG_HOST, &call));
    TG_TRY(tgh_check_room(&call, 1));
    for (int i = 0; i < TGH_OPERANDS; i++) {
        if (!item->operand[i].present)
            continue;
        TG_TRY(tgh_alloc_like(&call.tensor[i], &operands->values[i]));
        call.tensor[i] = operands->values[i];
        if (i < TGH_FIRST_OUTPUT)
            tgi_fill(&operands->values[i], data_of(item, i), tgi_input_seed(item->seed, i));
    }
    TG_TRY(tg_problem_bind(item->op->name, &call.call, &operands->bound));
    tgi_make_inputs_valid(&operands->bound.problem, operands->values, item->seed);
    return TG_OK;
}

static tg_status keep_if_ok(tg_status status, tgh_operands **operands) {
    if (status != TG_OK) {
        tgh_operands_destroy(*operands);
        *operands = NULL;
    }
    return status;
}

tg_status tgh_values_create(const tgh_case *item, tgh_operands **operands) {
    *operands = calloc(1, sizeof **operands);
    if (!*operands || !((*operands)->oracle = calloc(1, sizeof(tgh_oracle)))) {
        tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for a case's operands");
        return keep_if_ok(TG_ERR_OUT_OF_MEMORY, operands);
    }
    (*operands)->item = *item;
    return keep_if_ok(make_values(*operands), operands);
}

tg_status tgh_buffers_create(tgh_operands *operands, tg_device device, size_t copies, bool ends_bare) {
    const tgh_case *item = &operands->item;
    tgh_call call;
    TG_TRY(tgh_describe(item, device, &call));
    TG_TRY(tgh_check_room(&call, device == TG_HOST ? 1 + copies : 1));
    operands->device = device;
    for (int i = 0; i < TGH_OPERANDS; i++) {
        tgh_buffer_options options = {.copies = copies,
                                      .is_output = i >= TGH_FIRST_OUTPUT,
                                      .is_far = item->operand[i].layout == TGH_FAR,
                                      .ends_bare = ends_bare};
        if (owns_buffer(item, i))
            TG_TRY(tgh_buffer_create(&call.tensor[i], options, &operands->buffer[i]));
    }
    return TG_OK;
}

static tg_status make_copies(tgh_operands *operands, tg_device device, size_t copies) {
    TG_TRY(tgh_buffers_create(operands, device, copies ? copies : 1, false));
    TG_TRY(tgh_operands_reset(operands, 0));
    for (int i = 0; i < TGH_OPERANDS; i++)
        TG_TRY(tgh_buffer_replicate(&operands->buffer[i]));
    return tg_synchronize(device, NULL);
}

tg_status tgh_operands_create(const tgh_case *item, tg_device device, size_t copies,
                              tgh_operands **operands) {
    TG_TRY(tgh_values_create(item, operands));
    return keep_if_ok(make_copies(*operands, device, copies), operands);
}

void tgh_operands_destroy(tgh_operands *operands) {
    if (!operands)
        return;
    for (int i = 0; i < TGH_OPERANDS; i++) {
        tgi_aligned_free(operands->values[i].data);
        tgh_buffer_destroy(&operands->buffer[i]);
    }
    if (operands->oracle)
        tgh_oracle_clear(operands->oracle);
    free(operands->oracle);
    free(operands);
}

void tgh_operands_call(const tgh_operands *operands, size_t copy, tgh_call *call) {
    tgh_describe(&operands->item, operands->device, call);
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (operands->item.operand[i].present)
            call->tensor[i] = tgh_buffer_tensor(buffer_of(operands, i), copy);
}

static tg_status write_spoiled(const tgh_buffer *buffer, const tg_tensor *model) {
    tg_tensor spoiled;
    TG_TRY(tgh_alloc_like(model, &spoiled));
    tgh_poison(&spoiled);
    tg_status status = tgh_buffer_write(buffer, 0, &spoiled);
    tgi_aligned_free(spoiled.data);
    return status;
}

static tg_status write_operands(tgh_operands *operands, size_t copy, bool spoil) {
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_tensor *values = &operands->values[i];
        if (!owns_buffer(&operands->item, i))
            continue;
        if (i >= TGH_FIRST_OUTPUT)
            tgh_poison(values);
        if (spoil && i < TGH_FIRST_OUTPUT && tgi_is_float(values->dtype))
            TG_TRY(write_spoiled(&operands->buffer[i], values));
        else
            TG_TRY(tgh_buffer_write(&operands->buffer[i], copy, values));
    }
    return tg_synchronize(operands->device, NULL);
}

tg_status tgh_operands_reset(tgh_operands *operands, size_t copy) {
    return write_operands(operands, copy, false);
}

tg_status tgh_operands_spoil(tgh_operands *operands) { return write_operands(operands, 0, true); }

tg_status tgh_operands_collect(const tgh_operands *operands, size_t copy) {
    const tgh_case *item = &operands->item;
    for (int i = 0; i < TGH_OPERANDS; i++) {
        if (!item->operand[i].present || is_overwritten(item, i))
            continue;
        bool is_input = i < TGH_FIRST_OUTPUT;
        tg_status status = (is_input ? tgh_buffer_compare : tgh_buffer_read)(buffer_of(operands, i), copy,
                                                                             &operands->values[i]);
        if (status != TG_OK)
            return tg_fail(status, "%s %s: %s", is_input ? "input" : "output", tgh_spec(item->op, i)->name,
                           tg_last_error());
    }
    return TG_OK;
}
