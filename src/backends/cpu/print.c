/* The language's print: a line for each of the tile's rows. */
#include <inttypes.h>
#include <stdio.h>

#include "backends/cpu/cells.h"

void tg_host_print(tg_host_block *block, const char *label, tg_host_tile *tile) {
    tg_host_widen(tile, tile->cols);
    flockfile(stdout); /* other blocks may be printing */
    printf("%s, block %" PRId64 ", slice %" PRId64 ":", label, block->index[0], block->index[1]);
    for (int64_t row = 0; row < tile->rows; row++) {
        if (tile->rows > 1)
            putchar('\n');
        for (int64_t col = 0; col < tile->cols; col++) {
            const void *cell = tgi_cell_at(tile, row, col);
            if (tile->cell_size == sizeof(float))
                printf(" %g", (double)*(const float *)cell);
            else
                printf(" %" PRId64, *(const int64_t *)cell);
        }
    }
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
}
