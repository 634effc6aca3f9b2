/* The primitives that make one tile of floats from others. */
#include "backends/cpu/block.h"

static int64_t live_count(const tg_host_tile *tile) { return (int64_t)tile->live * tile->cols; }

static tgi_patch live_patch(const tg_host_tile *tile) {
    const int64_t size = sizeof(float);
    return (tgi_patch){tile->cells, tile->live, tile->cols, tile->cols * size, size, TG_F32};
}

/* The rows from `tile->live` up to `end`, each of which is the last live one. */
static tgi_patch repeated_patch(const tg_host_tile *tile, int64_t end) {
    tgi_patch live = live_patch(tile), repeated = tgi_patch_part(&live, tile->live - 1, 0, 1, tile->cols);
    repeated.rows = end - tile->live;
    repeated.row_stride = 0;
    return repeated;
}

void tg_host_round_to(tg_host_block *block, tg_dtype dtype, const tg_host_tile *tile, float *out) {
    tgi_routines_of(block)->round_to(dtype, tile->cells, out, live_count(tile));
}

void tg_host_apply(tg_host_block *block, tg_host_function function, const tg_host_tile *tile, float *out) {
    tgi_routines_of(block)->apply(function, tile->cells, out, live_count(tile));
}

void tg_host_fold_rows(tg_host_block *block, tg_host_fold fold, const tg_host_tile *tile, float *out) {
    tgi_routines_of(block)->fold_rows(fold, tile->cells, tile->live, tile->cols, out);
}

int32_t tg_host_transpose(tg_host_block *block, const tg_host_tile *tile, float *out) {
    tgi_patch live = live_patch(tile), turned = tgi_patch_transposed(&live);
    tgi_routines_of(block)->read(&turned, out, tile->rows);
    for (int64_t row = 0; row < tile->cols; row++, out += tile->rows)
        for (int64_t col = tile->live; col < tile->rows; col++)
            out[col] = out[tile->live - 1];
    return tile->cols;
}

/* The padding of a staged tile is zeros, so only what is in range is multiplied. */
static void add_product(tg_host_block *block, tgi_patch a, tg_dtype a_type, tgi_patch b, float *sum,
                        int64_t pitch) {
    a.cols = b.rows = tgi_least(a.cols, b.rows);
    if (a.rows > 0 && a.cols > 0)
        tgi_routines_of(block)->multiply(&a, a_type, &b, sum, pitch);
}

int32_t tg_host_mma(tg_host_block *block, const tg_host_factor *a, const tg_host_factor *b,
                    const tg_host_tile *acc, float *out) {
    const int64_t pitch = acc->cols;
    tgi_patch right = tgi_tile_patch(block, "mma", b->view, b->i, b->j, &b->tile);
    tgi_patch left =
        a->view ? tgi_tile_patch(block, "mma", a->view, a->i, a->j, &a->tile) : live_patch(&a->tile);
    int64_t live = tgi_most(acc->live, a->view ? tgi_least(left.rows + 1, acc->rows) : left.rows);

    tgi_patch start = live_patch(acc), more = repeated_patch(acc, live);
    tgi_routines_of(block)->read(&start, out, pitch);
    tgi_routines_of(block)->read(&more, out + live_count(acc), pitch);
    if (a->view) {
        add_product(block, left, left.dtype, right, out, pitch);
    } else {
        add_product(block, left, right.dtype, right, out, pitch);
        add_product(block, repeated_patch(&a->tile, live), right.dtype, right, out + left.rows * pitch,
                    pitch);
    }
    return (int32_t)live;
}
