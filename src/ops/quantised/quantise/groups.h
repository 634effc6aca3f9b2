/* Cuts the operands of the quantising ops into the groups of values that share a scale. */
#ifndef TILEGYM_OPS_QUANTISE_GROUPS_H
#define TILEGYM_OPS_QUANTISE_GROUPS_H

#include <tilegym/op.h>

/* values and codes are [..., M, N], unless the codes are pairs. A group is `rows` x `cols` of the values. */
typedef struct tgi_grouped {
    tg_tensor values, codes, scales;
    int64_t rows, cols;
} tgi_grouped;

/* The whole groups, and those that the lower edge, the right one or both cut short. */
enum { TGI_GROUP_SHAPES = 4 };

/* Those of one shape: values and codes become [..., down, across, rows, cols], and scales [..., down, across,
 * 1, 1]. Gives false if there are none. */
bool tgi_groups_of_shape(const tgi_grouped *whole, int shape, tgi_grouped *part);

/* The cut takes two axes more. */
tg_status tgi_check_grouped_rank(const tg_problem *p);

#endif
