/* Offsets that divide an operand's rows into runs. They lie on the device, where no call can refuse them, so
 * bad ones make every result NaN. */
#ifndef TILEGYM_OPS_COMMON_OFFSETS_H
#define TILEGYM_OPS_COMMON_OFFSETS_H

#include <tilegym/op.h>

typedef struct tgi_offsets {
    const tg_tensor *values; /* NULL for none */
    int64_t rows;
} tgi_offsets;

/* For a reference: whether any is negative, past the rows, or below the one before it. */
bool tgi_are_bad_offsets(tgi_offsets offsets);
/* Records the launch that fills the results with NaN if so. It goes after the kernels that write them, which
 * must stay within their operands whatever the offsets are. `small_result` is a matrix, or NULL. */
tg_status tgi_plan_offset_check(tg_planner *planner, tgi_offsets first, tgi_offsets second,
                                const tg_tensor *result, const tg_tensor *small_result);

/* Test data: uneven groups. Every fifth is empty, and unless their number is a multiple of four, rows are
 * left over. */
void tgi_fill_group_ends(const tg_tensor *ends, int64_t rows, uint64_t seed);

#endif
