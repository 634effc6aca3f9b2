/* For a `fill` that takes long over each element. It makes a large operand's first rows, and the others
 * repeat them. */
#ifndef TILEGYM_OPS_COMMON_REPEATED_ROWS_H
#define TILEGYM_OPS_COMMON_REPEATED_ROWS_H

#include <string.h>
#include <tilegym/op.h>

/* How many rows to make, in whole groups. Their number is odd, so that an offset that wraps finds other
 * values. */
static inline int64_t tgi_distinct_rows(const tg_tensor *values, int64_t group) {
    int64_t rows = tg_rows(values);
    if (tg_element_count(values) == 0)
        return rows;
    int64_t distinct = ((INT64_C(1) << 24) / (group * tg_cols(values)) | 3) * group;
    return distinct < rows ? distinct : rows;
}

static inline void tgi_repeat_rows(const tg_tensor *values, int64_t distinct) {
    int64_t cols = tg_cols(values), run = values->stride[values->rank - 1] == 1 ? cols : 1;
    size_t run_bytes = (size_t)run * tg_dtype_size(values->dtype);
    for (int64_t at = distinct * cols, count = tg_element_count(values); at < count; at += run)
        memmove(tg_address_of(values, at), tg_address_of(values, at - distinct * cols), run_bytes);
}

#endif
