#include "harness/judge/verify.h"

#include "harness/judge/findings.h"
#include <math.h>

enum { EXTRA_DRAWS = 8 };

/* Where an element of a slice lies in the whole output. */
static int64_t index_in_whole(const tg_tensor *whole, const tg_tensor *slice, int64_t row) {
    int64_t index = ((char *)slice->data - (char *)whole->data) / (int64_t)tg_dtype_size(whole->dtype);
    for (int axis = slice->rank - 2; axis >= 0; row /= slice->shape[axis--])
        index += row % slice->shape[axis] * slice->stride[axis];
    return index;
}

static bool is_mirrored(const tgh_answer *answer, int64_t row, int64_t col, const tgh_mistake *mistake) {
    if (col >= tg_rows(&answer->want) || row >= tg_cols(&answer->want))
        return false;
    // NOLINTNEXTLINE(readability-suspicious-call-argument)
    return tgi_accepts(answer->got.dtype, mistake->got, tg_get_at(&answer->want, col, row), mistake->allowed);
}

/* Of the 8-bit types, only bool has a code to set aside. */
static bool is_unwritten(const tg_tensor *output, int64_t index, double got) {
    bool could_be = tg_dtype_size(output->dtype) == 1 ? output->dtype == TG_BOOL
                                                      : !tgi_is_float(output->dtype) || isnan(got);
    return could_be && tgh_is_poison(output, index);
}

static bool has_short_rows(const tgh_oracle *oracle, int output) {
    for (int slice = 0; slice < oracle->slices; slice++) {
        const tg_tensor *want = &oracle->answer[slice][output].want;
        for (int64_t row = 0, rows = tg_rows(want), cols = tg_cols(want); row < rows; row++)
            if (tgi_is_short((const double *)want->data + row * cols, cols))
                return true;
    }
    return false;
}

/* Without `findings`, it stops at the first mistake. */
static bool compare_slice(const tg_tensor *output, const tgh_answer *answer, double typical,
                          tgi_errors *errors, tgh_findings *findings) {
    int64_t rows = tg_rows(&answer->want), cols = tg_cols(&answer->want), count = tg_element_count(output);
    int64_t step = answer->got.rank ? answer->got.stride[answer->got.rank - 1] : 1;
    tg_tensor flat = tg_view(output->data, output->dtype, TG_HOST, 1, &count);
    for (int64_t row = 0; row < rows && cols > 0; row++, errors->rows++) {
        const double *want = (const double *)answer->want.data + row * cols;
        double row_size = tgi_row_size(want, cols, typical);
        int64_t index = index_in_whole(output, &answer->got, row);
        for (int64_t col = 0; col < cols; col++, index += step) {
            double got = tg_get(&flat, index), size = fabs(want[col]) > row_size ? fabs(want[col]) : row_size;
            double allowed = tgi_allowed(answer->tolerance, size);
            bool unwritten = is_unwritten(output, index, got);
            if (findings)
                tgh_findings_count(findings, index);
            if (!unwritten && tgi_accepts(output->dtype, got, want[col], allowed)) {
                tgi_count_error(errors, output->dtype, got, want[col], size, allowed);
                continue;
            }
            if (!findings)
                return false;
            tgh_mistake mistake = {index, got, want[col], allowed, size, .is_unwritten = unwritten};
            mistake.is_transposed = is_mirrored(answer, row, col, &mistake);
            tgh_findings_add(findings, &mistake);
        }
    }
    return true;
}

static bool compare_slices(const tgh_operands *operands, int output, tgi_errors *errors,
                           tgh_findings *findings) {
    const tgh_oracle *oracle = operands->oracle;
    *errors = (tgi_errors){.input = operands->item.dtype};
    for (int slice = 0; slice < oracle->slices; slice++)
        if (!compare_slice(&operands->values[TGH_FIRST_OUTPUT + output], &oracle->answer[slice][output],
                           oracle->typical[output], errors, findings))
            return false;
    return true;
}

/* A few answers can all be small by chance, while the terms that cancelled in them were not. So before short
 * rows are found wrong, their typical size is measured on other data too. */
static tg_status measure_typical_size(const tgh_operands *operands, int output) {
    double sizes[EXTRA_DRAWS];
    tgh_case item = operands->item;
    for (int draw = 0; draw < EXTRA_DRAWS; draw++) {
        item.seed++;
        tgh_operands *other;
        TG_TRY(tgh_values_create(&item, &other));
        tg_status status =
            tgh_oracle_ask(other->oracle, &other->bound.problem, TGH_QUICK / EXTRA_DRAWS, item.seed);
        sizes[draw] = other->oracle->typical[output];
        tgh_operands_destroy(other);
        TG_TRY(status);
    }
    double *typical = &operands->oracle->typical[output];
    *typical = fmax(*typical, tgi_root_mean_square(sizes, EXTRA_DRAWS));
    return TG_OK;
}

static tg_status explain(const tgh_operands *operands, int output, bool by_poison) {
    const tg_tensor *values = &operands->values[TGH_FIRST_OUTPUT + output];
    tgh_findings findings;
    tgh_findings_start(&findings, values);
    if (by_poison) {
        for (int64_t index = -1; (index = tgh_find_poison(values, index + 1)) >= 0;)
            tgh_findings_add(
                &findings,
                &(tgh_mistake){.index = index, .got = NAN, .is_unwritten = true, .is_unsampled = true});
        findings.compared = tg_element_count(values);
    } else {
        compare_slices(operands, output, &(tgi_errors){0}, &findings);
    }
    char text[TGH_LINE_SIZE] = "";
    tgh_findings_explain(&findings, &operands->item, TGH_FIRST_OUTPUT + output, TGI_END_OF(text));
    return tg_fail(TG_ERR_RUNTIME, "%s", text);
}

static tg_status verify_output(const tgh_operands *operands, int output, tgi_shares *most) {
    const tg_tensor *values = &operands->values[TGH_FIRST_OUTPUT + output];
    if (!operands->oracle->is_whole && tg_dtype_size(values->dtype) > 1 && tgh_find_poison(values, 0) >= 0)
        return explain(operands, output, true);
    tgi_errors errors;
    bool each_is_near = compare_slices(operands, output, &errors, NULL);
    if ((!each_is_near || tgi_shares_of(&errors).rms > 1) && has_short_rows(operands->oracle, output)) {
        TG_TRY(measure_typical_size(operands, output));
        each_is_near = compare_slices(operands, output, &errors, NULL);
    }
    if (!each_is_near)
        return explain(operands, output, false);
    tgi_shares shares = tgi_shares_of(&errors);
    if (shares.rms > 1)
        return tg_fail(
            TG_ERR_RUNTIME,
            "output %s: no element is wrong, but the rms error is %.2f times its bound (seed %llu)\n"
            "likely cause: a 16-bit sum, a truncation, or a factor that is slightly off",
            operands->item.op->outputs[output].name, shares.rms, (unsigned long long)operands->item.seed);
    *most = (tgi_shares){fmax(most->worst, shares.worst), fmax(most->rms, shares.rms)};
    return TG_OK;
}

tg_status tgh_verify_with_shares(const tgh_operands *operands, size_t copy, int64_t effort,
                                 tgi_shares *most) {
    TG_TRY(tgh_operands_collect(operands, copy));
    if (operands->oracle->effort < effort)
        TG_TRY(tgh_oracle_ask(operands->oracle, &operands->bound.problem, effort, operands->item.seed));
    for (int output = 0; output < TG_MAX_OUTPUTS; output++)
        if (operands->bound.problem.out[output])
            TG_TRY(verify_output(operands, output, most));
    return TG_OK;
}

tg_status tgh_verify(const tgh_operands *operands, size_t copy, int64_t effort) {
    return tgh_verify_with_shares(operands, copy, effort, &(tgi_shares){0});
}

tg_status tgh_verify_known(const tgh_operands *operands, const tg_known_answer *answer) {
    TG_TRY(tgh_operands_collect(operands, 0));
    for (int output = 0; output < TG_MAX_OUTPUTS; output++) {
        const tg_tensor *values = &operands->values[TGH_FIRST_OUTPUT + output];
        tg_values known = answer->out[output];
        for (int64_t index = 0; known.count && index < tg_element_count(values); index++) {
            double got = tg_get(values, index), want = known.at[(size_t)index % known.count];
            bool unwritten = is_unwritten(values, index, got);
            if (unwritten || !tgi_accepts(values->dtype, got, want, answer->tolerance))
                return tg_fail(TG_ERR_RUNTIME, "element %lld of %s is %.9g%s, expected %.9g",
                               (long long)index, operands->item.op->outputs[output].name, got,
                               unwritten ? " (not written)" : "", want);
        }
    }
    return TG_OK;
}
