/* A tile's live cells: where they lie, and how more of them come to be stored. */
#ifndef TILEGYM_BACKENDS_CPU_CELLS_H
#define TILEGYM_BACKENDS_CPU_CELLS_H

#include "backends/cpu/routines.h"

/* How many columns the tile stores so as to hold its first `cols`. */
static inline int32_t tgi_width_for(const tg_host_tile *tile, int64_t cols) {
    if (tile->cols % TG_HOST_COL_STEP != 0)
        return tile->cols;
    return (int32_t)tgi_least(tile->cols, tg_ceil_div(cols, TG_HOST_COL_STEP) * TG_HOST_COL_STEP);
}

static inline void tgi_set_live(tg_host_tile *tile, int64_t rows, int64_t cols) {
    tile->live_rows = (int32_t)rows;
    tile->live_cols = (int32_t)cols;
}

/* Any row, and a live column. */
static inline void *tgi_cell_at(const tg_host_tile *tile, int64_t row, int64_t col) {
    return (char *)tile->cells +
           (tgi_least(row, tile->live_rows - 1) * tile->live_cols + col) * tile->cell_size;
}

/* Sets `count` cells of a row to the value, from `col` on. The value may be one of the tile's cells. */
void tgi_fill_cells(const tg_host_tile *tile, int64_t row, int64_t col, int64_t count, const void *value);
/* Sets the last TG_HOST_COL_STEP live columns, or all if the tile's are no multiple of that. */
void tgi_fill_last_step(const tg_host_tile *tile, const void *value);

#endif
