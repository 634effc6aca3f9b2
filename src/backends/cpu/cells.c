#include "backends/cpu/cells.h"

#include <string.h>

static inline void fill(char *cells, int64_t count, const void *value, int64_t size) {
    char copy[sizeof(int64_t)];
    memcpy(copy, value, (size_t)size);
    for (int64_t cell = 0; cell < count; cell++)
        memcpy(cells + cell * size, copy, (size_t)size);
}

void tgi_fill_cells(const tg_host_tile *tile, int64_t row, int64_t col, int64_t count, const void *value) {
    if (tile->cell_size == sizeof(float)) /* a constant size lets the loop vectorise */
        fill(tgi_cell_at(tile, row, col), count, value, sizeof(float));
    else
        fill(tgi_cell_at(tile, row, col), count, value, sizeof(int64_t));
}

void tgi_fill_last_step(const tg_host_tile *tile, const void *value) {
    const int64_t count = tgi_width_for(tile, 1), first = tile->live_cols - count;
    for (int64_t row = 0; row < tile->live_rows; row++) {
        if (count == TG_HOST_COL_STEP && tile->cell_size == sizeof(float)) /* needs no loop and no call */
            fill(tgi_cell_at(tile, row, first), TG_HOST_COL_STEP, value, sizeof(float));
        else
            tgi_fill_cells(tile, row, first, count, value);
    }
}

/* The last row moves first, so that none is overwritten before it has moved. */
void tg_host_widen(tg_host_tile *tile, int64_t cols) {
    const int64_t before = tile->live_cols, row_bytes = before * tile->cell_size;
    if (before >= tgi_least(cols, tile->cols))
        return;
    tile->live_cols = tgi_width_for(tile, cols);
    for (int64_t row = tile->live_rows - 1; row >= 0; row--) {
        memmove(tgi_cell_at(tile, row, 0), (char *)tile->cells + row * row_bytes, (size_t)row_bytes);
        tgi_fill_cells(tile, row, before, tile->live_cols - before, tgi_cell_at(tile, row, before - 1));
    }
}
