/* Gives a case extents of the check's choosing, and shrinks the others so that it stays quick. */
#ifndef TILEGYM_HARNESS_CASES_FIT_H
#define TILEGYM_HARNESS_CASES_FIT_H

#include "harness/cases/plans.h"

/* Sets of extents have a bit for each index of tgh_extent. */
uint32_t tgh_all_extents(const tgh_case *item);
/* The last two axes of an operand, which are those that tiles cut. */
uint32_t tgh_matrix_extents(const tgh_case *item, int operand);
/* The same for all operands that are not optional. */
uint32_t tgh_tiled_extents(const tgh_case *item);

typedef struct tgh_fitting {
    uint32_t fixed;     /* the extents that stay */
    int32_t tile;       /* a tile size that the plans must keep, if they have it */
    int64_t rows, cols; /* the least that the last two axes of an operand are shrunk to */
} tgh_fitting;

/* Gives the steps that the reference then takes, or infinity if the case breaks its schema. */
double tgh_fit(tgh_case *item, tgh_fitting fitting);

#endif
