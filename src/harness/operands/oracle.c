#include "harness/operands/oracle.h"

#include "base/system/memory.h"
#include "harness/operands/buffer.h"
#include "measure/bounds.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An extent that slices may cut: an axis of "...", or a named one. */
typedef struct cut {
    bool in_batch;
    int index;
    int64_t extent, start, length;
    bool counts; /* towards a slice's share of the work */
} cut;

typedef struct cuts {
    int count;
    cut at[TG_MAX_RANK + TG_MAX_DIMS];
} cuts;

/* A slice of N is no slice of an axis that is 2N, N+1 or N/2 long. */
static bool is_used_plainly(const tg_problem *problem, int dim) {
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_pattern *pattern = tgh_problem_pattern(problem, i);
        for (int axis = 0; pattern && axis < pattern->rank; axis++)
            if (tg_extent_dims(problem->op, pattern->axis[axis]) >> dim & 1 &&
                (pattern->axis[axis].scale != 1 || pattern->axis[axis].offset))
                return false;
    }
    return true;
}

/* The work is taken to grow with the first output. An extent that only another output has is cut in step. */
static bool shapes_first_output(const tg_op *op, int dim) {
    const tg_pattern *pattern = tg_operand_pattern(op, &op->outputs[0]);
    for (int axis = 0; axis < pattern->rank; axis++)
        if (pattern->axis[axis].index == dim)
            return true;
    return false;
}

static cuts find_cuts(const tg_problem *problem) {
    const tg_op *op = problem->op;
    cuts found = {0};
    for (int axis = 0; axis < problem->batch_rank; axis++)
        if (tgi_is_independent(op, "...") && problem->batch[axis] > 1)
            found.at[found.count++] = (cut){true, axis, problem->batch[axis], 0, 1, true};
    for (int dim = 0; dim < tgh_dim_count(op); dim++)
        if (tgi_is_independent(op, tg_dim_name(op, (size_t)dim)) && is_used_plainly(problem, dim) &&
            problem->dim[dim] > 1)
            found.at[found.count++] =
                (cut){false, dim, problem->dim[dim], 0, 1, shapes_first_output(op, dim)};
    return found;
}

static double share_of_whole(const cuts *slice) {
    double share = 1;
    for (int i = 0; i < slice->count; i++)
        if (slice->at[i].counts)
            share *= (double)slice->at[i].length / (double)slice->at[i].extent;
    return share;
}

/* Doubles each length in turn, innermost first, while the slice stays within its share of the problem. */
static void grow(cuts *slice, double share) {
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = slice->count - 1; i >= 0; i--) {
            cut *axis = &slice->at[i];
            if (axis->length < axis->extent && 2 * share_of_whole(slice) <= share) {
                axis->length = 2 * axis->length < axis->extent ? 2 * axis->length : axis->extent;
                grew = true;
            }
        }
    }
}

/* The last slice, the first, the other corners, and then by turns across a tile's edge and anywhere. */
static void position(cuts *slice, int number, uint64_t *random) {
    for (int i = 0; i < slice->count; i++) {
        cut *axis = &slice->at[i];
        int64_t last = axis->extent - axis->length, anywhere = tgi_random_below(random, last + 1);
        int64_t tile = INT64_C(32) << tgi_random_below(random, 4);
        int64_t across_edge =
            anywhere / tile * tile - tg_ceil_div(axis->length, 2) + tgi_random_below(random, 2);
        if (number < 2)
            axis->start = number == 0 ? last : 0;
        else if (number < 4 && slice->count > 1)
            axis->start = (number + i) % 2 ? last : 0;
        else
            axis->start = number % 2 && across_edge >= 0 ? across_edge : anywhere;
    }
}

static tg_tensor narrow(const tg_problem *problem, int operand, tg_tensor tensor, const cuts *slice) {
    const tg_pattern *pattern = tgh_problem_pattern(problem, operand);
    int leading = tensor.rank - pattern->rank;
    for (const cut *by = slice->at; by < slice->at + slice->count; by++)
        for (int axis = 0; axis < tensor.rank; axis++)
            if (by->in_batch == (axis < leading) &&
                by->index == (by->in_batch ? axis : pattern->axis[axis - leading].index))
                tensor = tg_narrow(&tensor, axis, by->start, by->length);
    return tensor;
}

/* The tensor is contiguous, and has room for doubles. */
static void widen_in_place(tg_tensor *tensor) {
    tg_tensor narrower = *tensor;
    tensor->dtype = TG_F64;
    for (int64_t i = tg_element_count(tensor) - 1; narrower.dtype != TG_F64 && i >= 0; i--)
        tg_set(tensor, i, tg_get(&narrower, i));
}

static tg_status answer_slice(const tg_problem *whole, const cuts *slice, tgh_answer *answers) {
    tg_problem problem = *whole;
    tg_tensor inputs[TG_MAX_INPUTS];
    int64_t dim_start[TG_MAX_DIMS] = {0};
    problem.whole = whole;
    problem.dim_start = dim_start;
    for (const cut *by = slice->at; by < slice->at + slice->count; by++) {
        (by->in_batch ? problem.batch : problem.dim)[by->index] = by->length;
        if (!by->in_batch)
            dim_start[by->index] = by->start;
    }
    for (int i = 0; i < TG_MAX_INPUTS; i++) {
        if (whole->in[i]) {
            inputs[i] = narrow(whole, i, *whole->in[i], slice);
            problem.in[i] = &inputs[i];
        }
    }
    for (int i = 0; i < TG_MAX_OUTPUTS; i++) {
        if (!whole->out[i])
            continue;
        tg_tensor model = answers[i].got = narrow(whole, TGH_FIRST_OUTPUT + i, *whole->out[i], slice);
        model.dtype = TG_F64;
        TG_TRY(tgh_alloc_like(&model, &answers[i].want));
        if (!tgi_is_rounded(whole->out[i]->dtype)) /* what a reference writes may depend on the type */
            answers[i].want.dtype = whole->out[i]->dtype;
        tgh_poison(&answers[i].want);
        problem.out[i] = &answers[i].want;
    }
    problem.op->reference(&problem);
    for (int i = 0; i < TG_MAX_OUTPUTS; i++) {
        if (!whole->out[i])
            continue;
        if (!(TG_TYPE(answers[i].want.dtype) & TG_PAIRS) && tgh_find_poison(&answers[i].want, 0) >= 0)
            return tg_fail(TG_ERR_RUNTIME, "the op's reference leaves part of %s unwritten",
                           problem.op->outputs[i].name);
        widen_in_place(&answers[i].want);
        answers[i].tolerance = tgi_tolerance_of(&problem, i);
    }
    return TG_OK;
}

tg_status tgh_oracle_ask(tgh_oracle *oracle, const tg_problem *problem, int64_t effort, uint64_t seed) {
    tgh_oracle_clear(oracle);
    double share = (double)effort / fmax(tgh_work(problem), 1);
    cuts slice = share < 1 ? find_cuts(problem) : (cuts){0};
    grow(&slice, share / TGH_MAX_SLICES);
    oracle->is_whole = slice.count == 0;
    oracle->slices =
        oracle->is_whole ? 1 : (int)fmin(fmax(share / share_of_whole(&slice), 2), TGH_MAX_SLICES);
    for (int number = 0; number < oracle->slices; number++) {
        position(&slice, number, &seed);
        TG_TRY(answer_slice(problem, &slice, oracle->answer[number]));
    }
    for (int i = 0; i < TG_MAX_OUTPUTS; i++) {
        double sizes[TGH_MAX_SLICES];
        for (int number = 0; number < oracle->slices; number++) {
            const tg_tensor *want = &oracle->answer[number][i].want;
            sizes[number] = want->data ? tgi_root_mean_square(want->data, tg_element_count(want)) : 0;
        }
        oracle->typical[i] = tgi_root_mean_square(sizes, oracle->slices);
    }
    oracle->effort = effort;
    return TG_OK;
}

void tgh_oracle_clear(tgh_oracle *oracle) {
    for (int number = 0; number < oracle->slices; number++)
        for (int i = 0; i < TG_MAX_OUTPUTS; i++)
            tgi_aligned_free(oracle->answer[number][i].want.data);
    memset(oracle, 0, sizeof *oracle);
}
