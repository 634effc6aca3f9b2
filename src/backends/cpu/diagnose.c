#include "backends/cpu/diagnose.h"

#include "backends/cpu/cells.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const PARAMETER_NAMES[] = {
    [TG_HOST_VIEW] = "a View",   [TG_HOST_INDEX_VIEW] = "an IndexView", [TG_HOST_INDEX] = "an Index",
    [TG_HOST_FLOAT] = "a float", [TG_HOST_CONST] = "a Const",
};

static const char *operand_name(const tg_op *op, const tg_arg *arg) {
    int slot = tgi_stand_in_slot(arg->tensor.data);
    if (slot < 0 || slot >= TGI_WORKSPACE_SLOT)
        return "the workspace";
    return slot < TGI_FIRST_OUTPUT_SLOT ? op->inputs[slot].name
                                        : op->outputs[slot - TGI_FIRST_OUTPUT_SLOT].name;
}

/* The kind of parameter that an argument suits; TG_HOST_END if there is none. */
static tg_host_parameter parameter_for(const tg_op *op, const tg_arg *arg) {
    switch (arg->kind) {
    case TG_ARG_VIEW:
        if (arg->tensor.dtype == TG_F64)
            return TG_HOST_END;
        return tgi_holds_integers(arg->tensor.dtype) ? TG_HOST_INDEX_VIEW : TG_HOST_VIEW;
    case TG_ARG_INT:
        return TG_HOST_INDEX;
    case TG_ARG_FLOAT:
        return TG_HOST_FLOAT;
    case TG_ARG_CONST:
        return TG_HOST_CONST;
    case TG_ARG_ATTR:
        return op->attrs[arg->value.i].type == TG_ATTR_FLOAT ? TG_HOST_FLOAT : TG_HOST_INDEX;
    default:
        return TG_HOST_END;
    }
}

static bool suits(const tg_op *op, const tg_arg *arg, tg_host_parameter parameter) {
    if (arg->kind == TG_ARG_VIEW && arg->absent)
        return parameter == TG_HOST_VIEW || parameter == TG_HOST_INDEX_VIEW;
    return parameter_for(op, arg) == parameter;
}

static void describe_argument(const tg_op *op, const tg_arg *arg, char *text, size_t size) {
    if (arg->kind == TG_ARG_VIEW && arg->absent)
        snprintf(text, size, "a view of an operand that was left out");
    else if (arg->kind == TG_ARG_VIEW)
        snprintf(text, size, "a view of %s, which is %s", operand_name(op, arg),
                 tg_dtype_name(arg->tensor.dtype));
    else if (arg->kind == TG_ARG_POINTER)
        snprintf(text, size, "a pointer");
    else if (arg->kind == TG_ARG_ATTR)
        snprintf(text, size, "the attribute %s, which is %s", op->attrs[arg->value.i].name,
                 PARAMETER_NAMES[parameter_for(op, arg)]);
    else
        snprintf(text, size, "%s", PARAMETER_NAMES[parameter_for(op, arg)]);
}

tg_status tgi_check_host_arguments(const tgi_step *step) {
    const tg_kernel *kernel = step->launch.kernel;
    const tg_op *op = step->op;
    if (!kernel->host)
        return tg_fail(TG_ERR_COMPILE, "%s: kernel %s is not compiled for the host: it has no TILE_EXPORT",
                       op->name, kernel->name);
    const tg_host_parameter *parameters = tgi_parameters_of(kernel->host);
    int count = 0;
    while (parameters[count] != TG_HOST_END)
        count++;
    if (count != step->arg_count)
        return tg_fail(TG_ERR_COMPILE, "%s: kernel %s has %d parameters, but the plan passes %d", op->name,
                       kernel->name, count, step->arg_count);
    for (int i = 0; i < count; i++) {
        if (suits(op, &step->args[i], parameters[i]))
            continue;
        char passed[160];
        describe_argument(op, &step->args[i], passed, sizeof passed);
        return tg_fail(TG_ERR_COMPILE, "%s: parameter %d of kernel %s is %s, but the plan passes %s",
                       op->name, i + 1, kernel->name, PARAMETER_NAMES[parameters[i]], passed);
    }
    return TG_OK;
}

static tg_status fail_with_assertion(const tgi_step *step, const tgi_fault *fault) {
    char element[64] = "";
    if (fault->assertion.row >= 0)
        snprintf(element, sizeof element, " at element (%d, %d)", fault->assertion.row, fault->assertion.col);
    return tg_fail(TG_ERR_RUNTIME,
                   "%s: %s:%d: in block %" PRId64 ", slice %" PRId64
                   " of kernel %s, an assertion fails%s: %s",
                   step->op->name, fault->assertion.file, fault->assertion.line, fault->block[0],
                   fault->block[1], step->launch.kernel->name, element, fault->assertion.message);
}

tg_status tgi_fail_with_fault(const tgi_step *step, const tgi_fault *fault) {
    if (fault->kind == TGI_FAULT_ASSERTION)
        return fail_with_assertion(step, fault);
    static const char *const axis_names[] = {
        [TGI_FAULT_SLICE] = "slice",          [TGI_FAULT_ROW] = "row",
        [TGI_FAULT_COL] = "column",           [TGI_FAULT_TILE_ROW] = "tile row",
        [TGI_FAULT_TILE_COL] = "tile column", [TGI_FAULT_ROW_COUNT] = "a row count of",
    };
    char reached[200];
    if (fault->kind == TGI_FAULT_ABSENT)
        snprintf(reached, sizeof reached, "parameter %d, an operand that was left out",
                 (int)(fault->source - step->args) + 1);
    else
        snprintf(reached, sizeof reached, "%s %" PRId64 " of %s, which has %" PRId64, axis_names[fault->kind],
                 fault->index, operand_name(step->op, fault->source), fault->extent);
    return tg_fail(TG_ERR_RUNTIME, "%s: in block %" PRId64 ", slice %" PRId64 " of kernel %s, %s reaches %s",
                   step->op->name, fault->block[0], fault->block[1], step->launch.kernel->name,
                   fault->primitive, reached);
}

/* The language's print: a line for each of the tile's rows. */
void tg_host_print(tg_host_block *block, const char *label, tg_host_tile *tile) {
    tg_host_widen(tile, tile->cols);
    flockfile(stdout); /* other blocks may be printing */
    printf("%s, block %" PRId64 ", slice %" PRId64 ":", label, block->index[0], block->index[1]);
    for (int64_t row = 0; row < tile->rows; row++) {
        if (tile->rows > 1)
            putchar('\n');
        for (int64_t col = 0; col < tile->cols; col++) {
            const void *cell = tgi_cell_at(tile, row, col);
            if (tile->cell_size == sizeof(float))
                printf(" %g", (double)*(const float *)cell);
            else
                printf(" %" PRId64, *(const int64_t *)cell);
        }
    }
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
}
