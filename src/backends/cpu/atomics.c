/* atomic_add, atomic_max and atomic_min. A lock guards each stretch of memory, so a run of elements costs one
 * lock, and is updated by the same loops as a load and a store. */
#include <pthread.h>

#include "backends/cpu/block.h"
#include "backends/cpu/cells.h"

enum { STRETCH_BYTES = 1024, LOCK_COUNT = 509, LINE_BYTES = 64 };

static struct { _Alignas(LINE_BYTES) pthread_mutex_t mutex; } locks[LOCK_COUNT];

static void make_locks(void) {
    for (int i = 0; i < LOCK_COUNT; i++)
        pthread_mutex_init(&locks[i].mutex, NULL);
}

/* As on a GPU, a value takes the view's type before it is combined. */
static void update_floats(tg_host_block *block, tg_host_fold how, const tgi_patch *run, const float *cells) {
    float held[STRETCH_BYTES], given[STRETCH_BYTES];
    tgi_read_cells(block, run, held, run->cols);
    tgi_routines_of(block)->round_to(run->dtype, cells, given, run->cols);
    for (int64_t i = 0; i < run->cols; i++) {
        bool wins = how == TG_HOST_MAX ? given[i] > held[i] : given[i] < held[i];
        held[i] = how == TG_HOST_SUM ? held[i] + given[i] : wins ? given[i] : held[i];
    }
    tgi_write_cells(block, run, held, run->cols);
}

static void update_integers(tg_host_block *block, tg_host_fold how, const tgi_patch *run,
                            const int64_t *cells) {
    int64_t held[STRETCH_BYTES];
    tgi_read_cells(block, run, held, run->cols);
    for (int64_t i = 0; i < run->cols; i++) {
        int64_t given = run->dtype == TG_I32 ? (int32_t)cells[i] : cells[i];
        held[i] = how == TG_HOST_SUM   ? (int64_t)((uint64_t)held[i] + (uint64_t)given)
                  : how == TG_HOST_MAX ? tgi_most(held[i], given)
                                       : tgi_least(held[i], given);
    }
    tgi_write_cells(block, run, held, run->cols);
}

static void update_row(tg_host_block *block, tg_host_fold how, const tgi_patch *row, const void *cells) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locks);
    for (int64_t col = 0; col < row->cols;) {
        uintptr_t address = (uintptr_t)(row->data + col * row->col_stride);
        int64_t room = (int64_t)(STRETCH_BYTES - address % STRETCH_BYTES);
        tgi_patch run =
            tgi_patch_part(row, 0, col, 1, row->col_stride > 0 ? tg_ceil_div(room, row->col_stride) : 1);
        pthread_mutex_t *mutex = &locks[address / STRETCH_BYTES % LOCK_COUNT].mutex;
        pthread_mutex_lock(mutex);
        if (tgi_holds_integers(run.dtype))
            update_integers(block, how, &run, (const int64_t *)cells + col);
        else
            update_floats(block, how, &run, (const float *)cells + col);
        pthread_mutex_unlock(mutex);
        col += run.cols;
    }
}

static void add_row(tg_host_block *block, const tgi_patch *row, const void *cells) {
    update_row(block, TG_HOST_SUM, row, cells);
}
static void max_row(tg_host_block *block, const tgi_patch *row, const void *cells) {
    update_row(block, TG_HOST_MAX, row, cells);
}
static void min_row(tg_host_block *block, const tgi_patch *row, const void *cells) {
    update_row(block, TG_HOST_MIN, row, cells);
}

static const struct {
    const char *name;
    tgi_patch_writer write;
} UPDATES[] = {
    [TG_HOST_SUM] = {"atomic_add", add_row},
    [TG_HOST_MAX] = {"atomic_max", max_row},
    [TG_HOST_MIN] = {"atomic_min", min_row},
};

void tg_host_update(tg_host_block *block, tg_host_fold how, const tg_host_view *view, int64_t i, int64_t j,
                    tg_host_tile *tile) {
    tgi_patch patch = tgi_tile_patch(block, UPDATES[how].name, view, i, j, tile->rows, tile->cols);
    tg_host_widen(tile, patch.cols);
    for (int64_t row = 0; row < patch.rows; row++) {
        tgi_patch line = tgi_patch_part(&patch, row, 0, 1, patch.cols);
        update_row(block, how, &line, tgi_cell_at(tile, row, 0));
    }
}

void tg_host_update_at(tg_host_block *block, tg_host_fold how, const tg_host_view *view, tg_host_tile *rows,
                       tg_host_tile *cols, tg_host_tile *tile) {
    tgi_for_scattered(block, UPDATES[how].name, view, rows, cols, tile, tile->rows, UPDATES[how].write);
}
