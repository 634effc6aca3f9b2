/* Cuts very long rows into pieces, so that a few of them can fill the machine: a kernel reduces each piece,
 * and then each row of their results. The cut depends on a row's length alone. */
#ifndef TILEGYM_OPS_ROWS_COMMON_PIECES_H
#define TILEGYM_OPS_ROWS_COMMON_PIECES_H

#include <tilegym/op.h>

typedef struct tgi_pieces {
    int64_t length, count;     /* the last piece may be shorter */
    tg_tensor part[2];         /* all pieces but the last, and the last: [..., pieces, their length] */
    tg_tensor values, indices; /* scratch for an f32, and if asked an i64, per piece: [..., count] */
} tgi_pieces;

/* Records the launches that reduce some rows to y[...]. */
typedef tg_status tgi_reduce_pieces(tg_planner *planner, const tgi_pieces *pieces, const tg_tensor *y);

/* False if the rows are better left whole. */
bool tgi_cuts_rows(const tg_tensor *x);
/* Calls `reduce` on as many rows at a time as a workspace of fixed size can serve. */
tg_status tgi_plan_pieces(tg_planner *planner, const tg_tensor *x, const tg_tensor *y, bool with_indices,
                          tgi_reduce_pieces *reduce);
/* The column of `values` or `indices` that goes with pieces->part[part]. */
tg_arg tgi_part_results(const tg_tensor *results, int part);

#endif
