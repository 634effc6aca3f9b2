/* What the test ops share: square tiles, under each of a GPU's thread maps in turn. */
#ifndef TILEGYM_TESTS_TILE_SQUARE_H
#define TILEGYM_TESTS_TILE_SQUARE_H

#include <tilegym/op.h>

#define MAP_ATTR                                                                                             \
    { "map", TG_ATTR_STR, .choices = "runs warps mma", .doc = "How the cuda backend's threads share a tile." }

/* Records a `template <int SIDE>` kernel, with a block for each tile of the last two axes of `grid`. */
tg_status plan_squares(tg_planner *planner, const tg_problem *problem, const tg_kernel *kernel,
                       const tg_tensor *grid, const tg_arg *args);

/* For results that are one rounding of the true value. */
tg_tolerance no_error(const tg_problem *problem, int output);

/* Writes element (row, col) of each matrix of a stack. */
void set_stacked(const tg_tensor *stack, int64_t row, int64_t col, const double *values);

/* What a tensor of this type would keep of a value. */
double kept_as(tg_dtype dtype, double value);

/* Fills a tensor with integers from `low` to `high`. */
void fill_between(const tg_tensor *tensor, uint64_t seed, int64_t low, int64_t high);
/* An operand's `fill` with those from -2 to 2, whose sums of products are exact in any order. */
void fill_small(const tg_problem *problem, const tg_tensor *tensor, uint64_t seed);

#endif
