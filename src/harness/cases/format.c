#include "harness/cases/format.h"

#include "base/text.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char *const tgh_layout_names[TGH_LAYOUTS] = {
    "contiguous", "padded", "strided", "misaligned", "permuted", "reversed", "flipped", "gapped", "far"};
const char *const tgh_data_names[TGI_DATA_KINDS] = {"normal", "small",  "wide", "offset",
                                                    "masked", "lowest", "inf",  "nan"};

static void append_shape(tgi_writer *line, const tgh_shape *shape) {
    if (shape->rank == 0)
        tgi_write(line, "scalar");
    for (int axis = 0; axis < shape->rank; axis++)
        tgi_write(line, "%s%" PRId64, axis ? "x" : "", shape->extent[axis]);
}

static void append_attr(tgi_writer *line, const tg_attr_spec *spec, tg_value value) {
    if (spec->type == TG_ATTR_STR) {
        tgi_write(line, " %s=%s", spec->name, tgh_word_at(spec->choices, value.i).text);
    } else if (spec->type == TG_ATTR_FLOAT) {
        char brief[32];
        snprintf(brief, sizeof brief, "%g", value.f);
        tgi_write(line, " %s=%.*g", spec->name, strtod(brief, NULL) == value.f ? 6 : 17, value.f);
    } else {
        tgi_write(line, " %s=%" PRId64, spec->name, value.i);
    }
}

/* The layout that all operands share, or contiguous. */
static tgh_layout common_layout(const tgh_case *item) {
    for (int i = 1; i < TGH_OPERANDS; i++)
        if (item->operand[i].present && item->operand[i].layout != item->operand[0].layout)
            return TGH_CONTIGUOUS;
    return tgh_find_attr(item->op, "layout") < 0 ? item->operand[0].layout : TGH_CONTIGUOUS;
}

static void append_operand(tgi_writer *line, const tgh_case *item, int index) {
    const tgh_operand *operand = &item->operand[index];
    const tg_operand_spec *spec = tgh_spec(item->op, index);
    if (spec->optional)
        tgi_write(line, " %s=1", spec->name);
    if (operand->dtype)
        tgi_write(line, " %s.dtype=%s", spec->name, tg_dtype_name(operand->dtype));
    if (operand->has_shape) {
        tgi_write(line, " %s.shape=", spec->name);
        append_shape(line, &operand->shape);
    }
    if (operand->layout != common_layout(item))
        tgi_write(line, " %s.layout=%s", spec->name, tgh_layout_names[operand->layout]);
    if (operand->data)
        tgi_write(line, " %s.data=%s", spec->name, tgh_data_names[operand->data]);
    if (operand->is_in_place && !spec->in_place_only)
        tgi_write(line, " %s.in_place=%s", spec->name, item->op->inputs[operand->overwrites].name);
}

tgh_line tgh_format(const tgh_case *item) {
    const tg_op *op = item->op;
    tgh_line result = {""};
    tgi_writer *line = TGI_END_OF(result.text);
    tgi_write(line, "%s dtype=%s", op->name, tg_dtype_name(item->dtype));
    if (item->batch.rank) {
        tgi_write(line, " %s=", tgh_batch_key(op));
        append_shape(line, &item->batch);
    }
    for (int i = 0; i < tgh_dim_count(op); i++)
        tgi_write(line, " %s=%" PRId64, tg_dim_name(op, (size_t)i), item->dim[i]);
    for (int i = 0; i < TG_MAX_ATTRS; i++)
        if (item->has_attr[i])
            append_attr(line, &op->attrs[i], item->attr[i]);
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (item->operand[i].present)
            append_operand(line, item, i);
    if (common_layout(item))
        tgi_write(line, " layout=%s", tgh_layout_names[common_layout(item)]);
    if (item->seed)
        tgi_write(line, " %s=%" PRIu64, tgh_find_attr(op, "seed") < 0 ? "seed" : "data_seed", item->seed);
    return result;
}
