/* Gathers the right and wrong elements of one output, and explains the pattern that they make. */
#ifndef TILEGYM_HARNESS_JUDGE_FINDINGS_H
#define TILEGYM_HARNESS_JUDGE_FINDINGS_H

#include "base/text.h"
#include "harness/cases/format.h"

enum { TGH_MAP_ROWS = 12, TGH_MAP_COLS = 48 };

typedef struct tgh_mistake {
    int64_t index; /* row-major, in the whole output */
    double got, want, allowed, size;
    bool is_unwritten;
    bool is_unsampled;  /* found by the scan for poison, so `want` is not known */
    bool is_transposed; /* `got` belongs at the mirrored position */
} tgh_mistake;

typedef struct tgh_findings {
    const tg_tensor *output;
    int64_t rows, cols, tile_rows, tile_cols;
    int64_t compared, wrong, unwritten, zeros, nans, transposed, slight;
    int64_t first_wrong_row, first_wrong_col;
    tgh_mistake worst;
    struct {
        int64_t compared, wrong, unwritten;
    } map[TGH_MAP_ROWS][TGH_MAP_COLS];
} tgh_findings;

void tgh_findings_start(tgh_findings *findings, const tg_tensor *output);
/* Counts an element, right or wrong. A wrong one goes to tgh_findings_add too. */
void tgh_findings_count(tgh_findings *findings, int64_t index);
void tgh_findings_add(tgh_findings *findings, const tgh_mistake *mistake);
void tgh_findings_explain(const tgh_findings *findings, const tgh_case *item, int operand, tgi_writer *text);

#endif
