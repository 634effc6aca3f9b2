/* The primitives that make one tile of floats from others. */
#include "backends/cpu/block.h"
#include "backends/cpu/cells.h"

static int64_t live_count(const tg_host_tile *tile) { return (int64_t)tile->live_rows * tile->live_cols; }

static tgi_patch live_patch(const tg_host_tile *tile) {
    const int64_t size = sizeof(float), cols = tile->live_cols;
    return (tgi_patch){tile->cells, tile->live_rows, cols, cols * size, size, TG_F32};
}

/* The rows that follow the live ones, up to `end`, each of which is the last live one. */
static tgi_patch repeated_patch(const tg_host_tile *tile, int64_t end) {
    tgi_patch live = live_patch(tile), repeated = tgi_patch_part(&live, live.rows - 1, 0, 1, live.cols);
    repeated.rows = end - live.rows;
    repeated.row_stride = 0;
    return repeated;
}

void tg_host_round_to(tg_host_block *block, tg_dtype dtype, tg_host_tile *tile, tg_host_tile *out) {
    tgi_set_live(out, tile->live_rows, tile->live_cols);
    tgi_routines_of(block)->round_to(dtype, tile->cells, out->cells, live_count(tile));
}

void tg_host_apply(tg_host_block *block, tg_host_function function, tg_host_tile *tile, tg_host_tile *out) {
    tgi_set_live(out, tile->live_rows, tile->live_cols);
    tgi_routines_of(block)->apply(function, tile->cells, out->cells, live_count(tile));
}

void tg_host_fold_rows(tg_host_block *block, tg_host_fold fold, tg_host_tile *tile, tg_host_tile *out) {
    const tgi_patch live = live_patch(tile);
    tgi_set_live(out, live.rows, 1);
    float *totals = out->cells;
    tgi_routines_of(block)->fold_rows(fold, tile->cells, live.rows, live.cols, totals);
    if (fold == TG_HOST_SUM && live.cols < tile->cols)
        for (int64_t row = 0; row < live.rows; row++)
            totals[row] += (float)(tile->cols - live.cols) * *(float *)tgi_cell_at(tile, row, live.cols - 1);
}

void tg_host_transpose(tg_host_block *block, tg_host_tile *tile, tg_host_tile *out) {
    tgi_patch live = live_patch(tile), turned = tgi_patch_transposed(&live);
    const int32_t width = tgi_width_for(out, turned.cols);
    tgi_set_live(out, tile->live_cols, width);
    tgi_routines_of(block)->read(&turned, out->cells, width);
    for (int64_t row = 0; row < turned.rows && turned.cols < width; row++)
        tgi_fill_cells(out, row, turned.cols, width - turned.cols, tgi_cell_at(out, row, turned.cols - 1));
}

/* The padding of a staged tile is zeros, so only what is in range is multiplied. */
static void add_product(tg_host_block *block, tgi_patch a, tg_dtype a_type, tgi_patch b, float *sum,
                        int64_t pitch) {
    a.cols = b.rows = tgi_least(a.cols, b.rows);
    if (a.rows > 0 && a.cols > 0)
        tgi_routines_of(block)->multiply(&a, a_type, &b, sum, pitch);
}

void tg_host_mma(tg_host_block *block, const tg_host_factor *a, const tg_host_factor *b, tg_host_tile *acc,
                 tg_host_tile *out) {
    tgi_patch right = tgi_tile_patch(block, "mma", b->view, b->i, b->j, b->rows, b->cols);
    tg_host_widen(acc, right.cols + 1);
    if (!a->view)
        tg_host_widen(a->tile, right.rows);
    tgi_patch left =
        a->view ? tgi_tile_patch(block, "mma", a->view, a->i, a->j, a->rows, a->cols) : live_patch(a->tile);
    const int64_t rows = tgi_most(acc->live_rows, a->view ? tgi_least(left.rows + 1, acc->rows) : left.rows);
    tgi_set_live(out, rows, acc->live_cols);

    float *sum = out->cells;
    const int64_t pitch = acc->live_cols;
    tgi_patch start = live_patch(acc), more = repeated_patch(acc, rows);
    tgi_routines_of(block)->read(&start, sum, pitch);
    tgi_routines_of(block)->read(&more, sum + live_count(acc), pitch);
    if (a->view) {
        add_product(block, left, left.dtype, right, sum, pitch);
    } else {
        add_product(block, left, right.dtype, right, sum, pitch);
        add_product(block, repeated_patch(a->tile, rows), right.dtype, right, sum + left.rows * pitch, pitch);
    }
}
