/* All operands lie in one block, inputs first. The host has two such blocks, with the right answer and with a
 * candidate's. The device has several, and runs take them in turn, so that none finds its data in the L2. An
 * output never shares memory with an input here, so every run sees the same inputs. */
#include "tuning/bench.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/system/memory.h"
#include "dispatch/problem/bind.h"
#include "dispatch/run/run.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/tensor/memory.h"
#include "measure/bounds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCKS = 64, POISON = 0xff /* NaN in every float type */ };

struct tgi_bench {
    const tg_plan *trusted;
    tg_value attr[TG_MAX_ATTRS];
    int64_t offset[TGI_OPERAND_SLOTS]; /* of each operand's element 0, by its index in the plan */
    int64_t input_bytes, block_bytes, block_count, turn;
    tg_tensor right, got, blocks, workspace; /* of bytes */
    tg_bound_problem problem;                /* over `right` */
    tg_tolerance tolerance[TG_MAX_OUTPUTS];
    tg_stream stream;
};

static int64_t rounded_up(int64_t bytes) {
    return tg_ceil_div(bytes, TGI_WORKSPACE_ALIGNMENT) * TGI_WORKSPACE_ALIGNMENT;
}

static tg_status allocate_bytes(tg_tensor *bytes, tg_device device, int64_t count) {
    *bytes = tg_view(NULL, TG_BOOL, device, 1, &count);
    return tg_alloc(bytes);
}

static tg_status copy_bytes(const tgi_bench *bench, const tg_tensor *to, int64_t to_start,
                            const tg_tensor *from, int64_t from_start, int64_t count) {
    tg_tensor target = tg_narrow(to, 0, to_start, count), source = tg_narrow(from, 0, from_start, count);
    return tg_copy(&target, &source, bench->stream);
}

/* ---- Setting up ---- */

static tg_status lay_out(tgi_bench *bench) {
    const tg_plan *plan = bench->trusted;
    for (int i = 0; i < plan->operand_count; i++) {
        const tgi_plan_operand *operand = &plan->operands[i];
        int misalignment = tgi_stand_in_alignment(operand->given.data) % TGI_MAX_ALIGNMENT;
        bench->offset[i] = bench->block_bytes + rounded_up(-operand->span.begin) + misalignment;
        bench->block_bytes = rounded_up(bench->offset[i] + operand->span.end);
        if (i < plan->input_count)
            bench->input_bytes = bench->block_bytes;
    }
    if (bench->block_bytes > (int64_t)tgi_installed_memory() / 4)
        return TGI_FAIL(TG_ERR_OUT_OF_MEMORY,
                        "the operands span %lld bytes, over a quarter of the host's memory",
                        (long long)bench->block_bytes);
    int64_t others = bench->block_bytes < 2 * plan->target.l2_bytes
                         ? tg_ceil_div(2 * plan->target.l2_bytes, bench->block_bytes)
                         : 0;
    bench->block_count = others < MAX_BLOCKS ? others + 1 : MAX_BLOCKS;
    return TG_OK;
}

/* Operand `index` of the plan, in the block that starts there. */
static tg_tensor placed(const tgi_bench *bench, int index, const tg_tensor *layout, const tg_tensor *block,
                        int64_t start) {
    tg_tensor tensor = *layout;
    tensor.data = (char *)block->data + start + bench->offset[index];
    tensor.device = block->device;
    return tensor;
}

/* Gaps too. Integers stay small, since one may be an index whose op does not say so. */
static void fill_span(const tg_tensor *tensor, uint64_t seed) {
    tgi_span span = tgi_span_of(tensor);
    int64_t count = (span.end - span.begin) / (int64_t)tg_dtype_size(tensor->dtype);
    tg_tensor flat = tg_view((char *)tensor->data + span.begin, tensor->dtype, TG_HOST, 1, &count);
    tgi_fill(&flat, TG_TYPE(tensor->dtype) & TG_INDICES ? TGI_SMALL : TGI_NORMAL, seed);
}

static void make_inputs(tgi_bench *bench) {
    const tg_plan *plan = bench->trusted;
    tg_problem *problem = &bench->problem.problem;
    tg_tensor given[TG_MAX_INPUTS];
    *problem = plan->problem;
    memcpy(problem->attr, bench->attr, sizeof problem->attr);
    for (int i = 0; i < plan->operand_count; i++) {
        const tgi_plan_operand *operand = &plan->operands[i];
        tg_tensor seen = placed(bench, i, &operand->seen, &bench->right, 0);
        tgi_bound_place(&bench->problem, operand->slot, &seen);
        if (i < plan->input_count) {
            given[operand->slot] = placed(bench, i, &operand->given, &bench->right, 0);
            fill_span(&seen, tgi_input_seed(0, operand->slot));
        }
    }
    tgi_make_inputs_valid(problem, given, 0);
}

/* ---- Comparing ---- */

static void read_row(const tg_tensor *tensor, int64_t row, double *values) {
    for (int64_t col = 0, cols = tg_cols(tensor); col < cols; col++)
        values[col] = tg_get_at(tensor, row, col);
}

/* Either answer may stray by the tolerance, and the right one has been rounded too. `want` is room for a row.
 */
static tg_status compare_rows(const tg_tensor *got, const tg_tensor *right, tg_tolerance tolerance,
                              double *want) {
    int64_t rows = tg_rows(right), cols = tg_cols(right);
    double typical = 0;
    for (int64_t row = 0; row < rows; row++) {
        read_row(right, row, want);
        typical = hypot(typical, tgi_root_mean_square(want, cols) / sqrt((double)rows));
    }
    for (int64_t row = 0; row < rows; row++) {
        read_row(right, row, want);
        double row_size = tgi_row_size(want, cols, typical);
        for (int64_t col = 0; col < cols; col++) {
            double value = tg_get_at(got, row, col);
            double allowed = 2 * tgi_allowed(tolerance, fmax(fabs(want[col]), row_size)) +
                             tgi_half_spacing(right->dtype, want[col]);
            if (!tgi_accepts(right->dtype, value, want[col], allowed))
                return TGI_FAIL(TG_ERR_RUNTIME,
                                "row %lld, column %lld is %.9g, but the default configuration gives %.9g",
                                (long long)row, (long long)col, value, want[col]);
        }
    }
    return TG_OK;
}

static tg_status compare_answers(const tg_tensor *got, const tg_tensor *right, tg_tolerance tolerance) {
    tgi_span span = tgi_span_of(right);
    if (memcmp((char *)got->data + span.begin, (char *)right->data + span.begin,
               (size_t)(span.end - span.begin)) == 0)
        return TG_OK; /* most configurations add in the same order */
    double *row = calloc((size_t)tg_cols(right), sizeof *row);
    tg_status status = row ? compare_rows(got, right, tolerance, row) : TGI_OUT_OF_MEMORY();
    free(row);
    return status;
}

/* ---- Running ---- */

static tg_status run(const tgi_bench *bench, const tg_plan *plan, int64_t block) {
    tg_tensor tensors[TGI_OPERAND_SLOTS];
    tg_call call = {.stream = bench->stream,
                    .workspace = bench->workspace.data,
                    .workspace_size = (size_t)bench->workspace.shape[0]};
    for (int i = 0; i < plan->operand_count; i++) {
        int slot = plan->operands[i].slot;
        tensors[i] = placed(bench, i, &plan->operands[i].given, &bench->blocks, block * bench->block_bytes);
        if (tgi_is_output(slot))
            call.out[slot - TGI_FIRST_OUTPUT_SLOT] = &tensors[i];
        else
            call.in[slot] = &tensors[i];
    }
    return tgi_plan_execute(plan, &call, bench->attr, false);
}

/* Leaves the plan's outputs in a block of the host's. */
static tg_status fetch_answer(tgi_bench *bench, const tg_plan *plan, const tg_tensor *answer) {
    if ((int64_t)plan->workspace_size > bench->workspace.shape[0]) {
        tg_tensor larger;
        TG_TRY(allocate_bytes(&larger, plan->device, (int64_t)plan->workspace_size));
        tg_free(&bench->workspace);
        bench->workspace = larger;
    }
    int64_t start = bench->input_bytes, count = bench->block_bytes - start;
    memset((char *)answer->data + start, POISON, (size_t)count);
    TG_TRY(copy_bytes(bench, &bench->blocks, start, answer, start, count));
    TG_TRY(run(bench, plan, 0));
    return copy_bytes(bench, answer, start, &bench->blocks, start, count);
}

tg_status tgi_bench_create(const tg_plan *trusted, const tg_call *call, tgi_bench **bench) {
    tgi_bench *made = *bench = calloc(1, sizeof *made);
    if (!made)
        return TGI_OUT_OF_MEMORY();
    made->trusted = trusted;
    TG_TRY(tgi_resolve_attrs(trusted->schema, call->attrs, made->attr));
    TG_TRY(lay_out(made));
    TG_TRY(tg_stream_create(trusted->device, &made->stream));
    TG_TRY(allocate_bytes(&made->blocks, trusted->device, made->block_count * made->block_bytes));
    TG_TRY(allocate_bytes(&made->right, TG_HOST, made->block_bytes));
    TG_TRY(allocate_bytes(&made->got, TG_HOST, made->block_bytes));
    make_inputs(made);
    for (int64_t block = 0; block < made->block_count; block++)
        TG_TRY(copy_bytes(made, &made->blocks, block * made->block_bytes,
                          block ? &made->blocks : &made->right, 0, made->input_bytes));
    TG_TRY(fetch_answer(made, trusted, &made->right));
    for (int output = 0; output < TG_MAX_OUTPUTS; output++)
        if (trusted->problem.out[output])
            made->tolerance[output] = tgi_tolerance_of(&made->problem.problem, output);
    return TG_OK;
}

void tgi_bench_destroy(tgi_bench *bench) {
    if (!bench)
        return;
    tg_free(&bench->right);
    tg_free(&bench->got);
    tg_free(&bench->blocks);
    tg_free(&bench->workspace);
    tg_stream_destroy(bench->trusted->device, bench->stream);
    free(bench);
}

tg_status tgi_bench_check(tgi_bench *bench, const tg_plan *plan) {
    TG_TRY(fetch_answer(bench, plan, &bench->got));
    for (int i = plan->input_count; i < plan->operand_count; i++) {
        const tgi_plan_operand *output = &plan->operands[i];
        tg_tensor got = placed(bench, i, &output->seen, &bench->got, 0),
                  right = placed(bench, i, &output->seen, &bench->right, 0);
        TG_TRY(
            tgi_blame(tgi_operand_label(plan, output),
                      compare_answers(&got, &right, bench->tolerance[output->slot - TGI_FIRST_OUTPUT_SLOT])));
    }
    return TG_OK;
}

tg_status tgi_bench_time(tgi_bench *bench, const tg_plan *plan, int runs, double *seconds) {
    double start = tgi_seconds();
    for (int i = 0; i < runs; i++)
        TG_TRY(run(bench, plan, bench->turn++ % bench->block_count));
    TG_TRY(tg_synchronize(plan->device, bench->stream));
    *seconds = (tgi_seconds() - start) / runs;
    return TG_OK;
}
