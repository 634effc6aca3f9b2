/* The optional input that leaves rows out of a loss. */
#ifndef TILEGYM_OPS_LOSSES_MASK_H
#define TILEGYM_OPS_LOSSES_MASK_H

#include <tilegym/op.h>

static inline void tgi_fill_row_mask(const tg_problem *p, const tg_tensor *mask, uint64_t seed) {
    (void)p, (void)seed;
    for (int64_t row = 0; row < tg_element_count(mask); row++)
        tg_set(mask, row, row % 4 != 1);
}

#define TGI_ROW_MASK(shape)                                                                                  \
    { "mask", shape, TG_TYPE(TG_BOOL), .optional = true, .fill = tgi_fill_row_mask }

static inline bool tgi_row_counts(const tg_tensor *mask, int64_t row) {
    return !mask || tg_get(mask, row) != 0;
}

#endif
