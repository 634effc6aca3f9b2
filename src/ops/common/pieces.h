/* Cuts very long rows into pieces, so that a few of them can fill the machine: a kernel reduces each piece,
 * and then each row of their results. The cut depends on a row's length alone. */
#ifndef TILEGYM_OPS_COMMON_PIECES_H
#define TILEGYM_OPS_COMMON_PIECES_H

#include <tilegym/op.h>

typedef struct tgi_pieces {
    int64_t length, count; /* the last piece may be shorter */
    tg_tensor part[2];     /* all pieces but the last, and the last: [..., pieces, their length] */
} tgi_pieces;

/* False if the rows are better left whole. */
bool tgi_cut_rows(const tg_tensor *x, tgi_pieces *pieces);
/* Scratch for one value per piece: [..., count]. */
tg_tensor tgi_piece_results(tg_planner *planner, const tgi_pieces *pieces, tg_dtype dtype);
/* The column of such results that goes with pieces->part[part]. */
tg_arg tgi_part_results(const tg_tensor *results, int part);

#endif
