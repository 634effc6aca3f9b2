/* What the backend keeps behind a running block, and how a block reaches a view's memory. */
#ifndef TILEGYM_BACKENDS_CPU_BLOCK_H
#define TILEGYM_BACKENDS_CPU_BLOCK_H

#include "backends/cpu/routines.h"

typedef enum tgi_fault_kind {
    TGI_FAULT_NONE = 0,
    TGI_FAULT_ABSENT,
    TGI_FAULT_SLICE,
    TGI_FAULT_ROW,
    TGI_FAULT_COL,
    TGI_FAULT_ROW_COUNT,
    TGI_FAULT_TILE_ROW,
    TGI_FAULT_TILE_COL,
    TGI_FAULT_ASSERTION,
    TGI_FAULT_NO_STACK, /* no access: the blocks could not run */
} tgi_fault_kind;

/* An access that the language does not mask, and that a GPU would make. The host skips it. */
typedef struct tgi_fault {
    tgi_fault_kind kind;
    const char *primitive;
    const tg_arg *source;
    int64_t index, extent;
    int64_t block[2];
    struct {
        const char *message, *file;
        int line, row, col;
    } assertion;
} tgi_fault;

typedef struct tgi_block {
    tg_host_block visible; /* first, so that a pointer to it is a pointer to the whole */
    const tgi_routines *routines;
    tgi_fault fault; /* this thread's first */
} tgi_block;

static inline const tgi_routines *tgi_routines_of(tg_host_block *block) {
    return ((tgi_block *)block)->routines;
}

static inline bool tgi_holds_integers(tg_dtype dtype) {
    return dtype == TG_I32 || dtype == TG_I64 || dtype == TG_BOOL;
}

/* The part of the rows x cols tile at (i, j) that is in the view: 0 x 0 if none is, or if to reach it is a
 * fault. */
tgi_patch tgi_tile_patch(tg_host_block *block, const char *primitive, const tg_host_view *view, int64_t i,
                         int64_t j, int64_t rows, int64_t cols);

/* Cells are floats, or int64_t for a view of integers. `pitch` counts them. */
void tgi_read_cells(tg_host_block *block, const tgi_patch *from, void *cells, int64_t pitch);
void tgi_write_cells(tg_host_block *block, const tgi_patch *to, const void *cells, int64_t pitch);

/* Hands `write` each run of neighbours, within one row of the view, that the tile's first `height` rows name.
 */
typedef void (*tgi_patch_writer)(tg_host_block *block, const tgi_patch *to, const void *cells);
void tgi_for_scattered(tg_host_block *block, const char *primitive, const tg_host_view *view,
                       tg_host_tile *rows, tg_host_tile *cols, tg_host_tile *tile, int64_t height,
                       tgi_patch_writer write);

#endif
