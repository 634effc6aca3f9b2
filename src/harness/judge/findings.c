#include "harness/judge/findings.h"

#include <inttypes.h>
#include <math.h>

static int64_t tile_for(int64_t extent, int64_t cells) {
    int64_t tile = 1;
    while (tile * cells < extent)
        tile *= 2;
    return tile;
}

void tgh_findings_start(tgh_findings *findings, const tg_tensor *output) {
    int64_t rows = tg_rows(output), cols = tg_cols(output);
    *findings = (tgh_findings){.output = output,
                               .rows = rows,
                               .cols = cols,
                               .tile_rows = tile_for(rows, TGH_MAP_ROWS),
                               .tile_cols = tile_for(cols, TGH_MAP_COLS),
                               .first_wrong_row = rows,
                               .first_wrong_col = cols};
}

void tgh_findings_count(tgh_findings *findings, int64_t index) {
    findings->compared++;
    findings->map[index / findings->cols / findings->tile_rows][index % findings->cols / findings->tile_cols]
        .compared++;
}

static double badness(const tgh_mistake *mistake) {
    double ratio = fabs(mistake->got - mistake->want) / mistake->allowed;
    return isnan(ratio) ? INFINITY : ratio;
}

void tgh_findings_add(tgh_findings *findings, const tgh_mistake *mistake) {
    int64_t row = mistake->index / findings->cols, col = mistake->index % findings->cols;
    if (findings->wrong++ == 0 || badness(mistake) > badness(&findings->worst))
        findings->worst = *mistake;
    findings->unwritten += mistake->is_unwritten;
    findings->transposed += mistake->is_transposed;
    findings->zeros += mistake->got == 0;
    findings->nans += isnan(mistake->got) != 0;
    findings->slight += fabs(mistake->got - mistake->want) < mistake->size / 32;
    if (row < findings->first_wrong_row)
        findings->first_wrong_row = row;
    if (col < findings->first_wrong_col)
        findings->first_wrong_col = col;
    findings->map[row / findings->tile_rows][col / findings->tile_cols].wrong++;
    findings->map[row / findings->tile_rows][col / findings->tile_cols].unwritten += mistake->is_unwritten;
}

/* Whether `first` lies in the last tile of an extent, for the largest tile that it could be the start of. */
static bool starts_last_tile(int64_t first, int64_t extent) {
    int64_t tile = first & -first;
    return first > 0 && tile >= 4 && extent - first <= tile;
}

static const char *cause_in_the_case(const tgh_case *item) {
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tgh_operand *operand = &item->operand[i];
        if (operand->present && operand->is_in_place)
            return "the call is in place; is an input read after the output has been written?";
        if (operand->present && operand->layout == TGH_FAR)
            return "offsets pass 2^31 here; is one computed in 32 bits?";
        if (operand->present && operand->layout)
            return "if this passes without its layout, a stride or an alignment is taken for granted";
        if (operand->present && operand->data)
            return "if this passes without its data, look for an overflow, inf - inf, or a stand-in for -inf";
    }
    return NULL;
}

static const char *likely_cause(const tgh_findings *found, const tgh_case *item) {
    bool at_edge = starts_last_tile(found->first_wrong_row, found->rows) ||
                   starts_last_tile(found->first_wrong_col, found->cols);
    if (found->unwritten >= found->rows * found->cols)
        return "the output was never written";
    if (found->unwritten == found->wrong)
        return at_edge ? "an edge tile was never written; is the number of blocks rounded down?"
                       : "part of the output was never written; check the number of blocks and the strides";
    if (found->wrong > 1 && found->transposed > found->wrong / 2)
        return "the output is transposed";
    if (found->nans == found->wrong && !item->operand[0].data)
        return "NaN comes from outside an input, from the output's or the workspace's old contents, or from "
               "an earlier call";
    if (found->wrong == 1 && found->compared > 1)
        return "a single element; look for an index that is off by one, or a race";
    if (found->zeros == found->wrong)
        return "every wrong element is zero";
    if (at_edge)
        return "an edge tile; check its mask and its padding";

    if (found->slight == found->wrong)
        return "the errors are small: a 16-bit sum, tf32, a second rounding, or a term too many or too few";
    return cause_in_the_case(item);
}

static void append_worst(const tgh_findings *findings, const char *name, tgi_writer *text) {
    const tgh_mistake *worst = &findings->worst;
    const tg_tensor *output = findings->output;
    tgi_write(text, "\nworst: %s[", name);
    for (int axis = 0; axis < output->rank; axis++)
        tgi_write(text, "%s%" PRId64, axis ? ", " : "",
                  worst->index / output->stride[axis] % output->shape[axis]);
    if (worst->is_unwritten)
        tgi_write(text, "] was not written");
    else
        tgi_write(text, "] is %.9g", worst->got);
    if (!worst->is_unsampled)
        tgi_write(text, ", expected %.9g within %.2g before rounding", worst->want, worst->allowed);
}

static void append_map(const tgh_findings *findings, tgi_writer *text) {
    tgi_write(text,
              "\ntiles of %" PRId64 " x %" PRId64
              " (. right, x partly wrong, X wrong, ? not written, - not sampled):",
              findings->tile_rows, findings->tile_cols);
    for (int64_t i = 0; i < tg_ceil_div(findings->rows, findings->tile_rows); i++) {
        tgi_write(text, "\n%8" PRId64 " ", i * findings->tile_rows);
        for (int64_t j = 0; j < tg_ceil_div(findings->cols, findings->tile_cols); j++) {
            int64_t compared = findings->map[i][j].compared, wrong = findings->map[i][j].wrong;
            const char *mark = compared == 0 ? "-" : wrong == 0 ? "." : wrong < compared ? "x" : "X";
            tgi_write(text, "%s", findings->map[i][j].unwritten ? "?" : mark);
        }
    }
}

void tgh_findings_explain(const tgh_findings *findings, const tgh_case *item, int operand, tgi_writer *text) {
    const char *name = tgh_spec(item->op, operand)->name, *cause = likely_cause(findings, item);
    tgi_write(text, "output %s: %" PRId64 " of %" PRId64 " %selements are wrong (seed %" PRIu64 ")", name,
              findings->wrong, findings->compared,
              findings->compared == findings->rows * findings->cols ? "" : "sampled ", item->seed);
    append_worst(findings, name, text);
    if (cause)
        tgi_write(text, "\nlikely cause: %s", cause);
    append_map(findings, text);
}
