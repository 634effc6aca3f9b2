/* Quantised matrices on the host: out of their files' layouts, into the ops' or into floats. */
#ifndef LLM_UNPACK_H
#define LLM_UNPACK_H

#include "stored.h"

/* All are row-major. Values of 4 bits are in pairs, with the first in the low half. */
typedef struct unpacked {
    float *scales;        /* [rows / block_rows, scales_per_row], rounded up */
    uint8_t *codes;       /* [rows, cols / 2]; this and the next are NULL for fp8 */
    uint8_t *zero_points; /* [rows, scales_per_row / 2], rounded up */
} unpacked;

unpacked unpack(const stored_matrix *m);
void unpacked_free(unpacked *u);
/* Writes `count` rows of weights, from row `first` on. */
void expand_rows(const stored_matrix *m, const unpacked *u, int64_t first, int64_t count, float *weights);

/* The columns, group by group, which the caller frees. NULL if a group has too many. */
int32_t *order_by_group(const stored_matrix *m);
/* Column i of the codes becomes the one that was order[i]. */
void reorder_codes(const stored_matrix *m, const int32_t *order, uint8_t *codes);

#endif
