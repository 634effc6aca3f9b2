/* A matrix or a vector as a checkpoint holds it: one tensor of floats, or a few that are quantised. */
#ifndef LLM_STORED_H
#define LLM_STORED_H

#include "folder/checkpoint.h"
#include "folder/quantisation.h"

typedef struct stored_matrix {
    int64_t rows, cols; /* a vector has no columns */
    quantisation q;
    const stored_tensor *values, *scales, *zero_points;
    const stored_tensor *groups; /* GPTQ's g_idx, the group of each column; NULL if they are in order */
} stored_matrix;

/* Finds and checks the tensors of a matrix whose rows, cols and q are set. `kind` is "weight" or "bias". A
 * module that was left unquantised gets the format of floats. */
bool stored_open(stored_matrix *m, const checkpoint *files, const char *module, const char *kind);

static inline bool is_int4(const stored_matrix *m) {
    return m->q.format == FORMAT_GPTQ || m->q.format == FORMAT_AWQ;
}
static inline int64_t scales_per_row(const stored_matrix *m) { return divide_up(m->cols, m->q.block_cols); }

/* Elements by their row-major position. A file's tensors need not be aligned. */
uint32_t stored_word(const stored_tensor *tensor, int64_t index);
float stored_number(const stored_tensor *tensor, int64_t index);
/* Which of its row's scales a column takes. */
int64_t stored_group(const stored_matrix *m, int64_t col);

#endif
