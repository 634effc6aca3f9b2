/* The primitives that touch a view: which elements they reach, what is padded, and what is a fault. */
#include <string.h>

#include "backends/cpu/block.h"
#include "backends/cpu/cells.h"
#include "tiling/tiling.h"

static void note_fault(tg_host_block *block, tgi_fault_kind kind, const char *primitive,
                       const tg_host_view *view, int64_t index, int64_t extent) {
    tgi_fault *fault = &((tgi_block *)block)->fault;
    if (fault->kind == TGI_FAULT_NONE)
        *fault = (tgi_fault){kind, primitive, view->source, index, extent, {block->index[0], block->index[1]},
                             {0}};
}

void tg_host_fail(tg_host_block *block, const char *message, const char *file, int line, int row, int col) {
    tgi_fault *fault = &((tgi_block *)block)->fault;
    if (fault->kind == TGI_FAULT_NONE)
        *fault = (tgi_fault){.kind = TGI_FAULT_ASSERTION,
                             .block = {block->index[0], block->index[1]},
                             .assertion = {message, file, line, row, col}};
}

static bool in_range(int64_t index, int64_t extent) { return index >= 0 && index < extent; }

/* ---- Parts of views ---- */

/* A slice that is not there is a fault only once it is touched: every view arrives at slice bid(1), even one
 * of which the kernel will take another. A view with no leading axes is the same in every slice. */
void tg_host_slice(tg_host_view *view, int64_t index) {
    const tg_tensor *tensor = &view->source->tensor;
    view->slice_index = index;
    view->data = view->first_slice;
    if (!view->data || tensor->rank <= 2)
        return;
    if (!in_range(index, tg_slice_count(tensor))) {
        view->data = NULL;
        return;
    }
    int64_t offset = 0;
    for (int axis = tensor->rank - 3; axis >= 0; axis--) {
        offset += index % tensor->shape[axis] * tensor->stride[axis];
        index /= tensor->shape[axis];
    }
    view->data += offset * (int64_t)tg_dtype_size(tensor->dtype);
}

void tg_host_row_range(tg_host_block *block, tg_host_view *view, int64_t first, int64_t count) {
    int64_t rows = view->rows;
    view->rows = 0;
    if (count == 0 || !view->present)
        return;
    if (count < 0) {
        note_fault(block, TGI_FAULT_ROW_COUNT, "row_range", view, count, rows);
    } else if (first < 0 || count > rows - first) {
        note_fault(block, TGI_FAULT_ROW, "row_range", view, in_range(first, rows) ? rows : first, rows);
    } else {
        view->rows = count;
        if (view->data)
            view->data += first * view->row_stride;
        if (view->first_slice)
            view->first_slice += first * view->row_stride;
    }
}

/* ---- Patches ---- */

static bool is_present(tg_host_block *block, const char *primitive, const tg_host_view *view) {
    if (!view->present)
        note_fault(block, TGI_FAULT_ABSENT, primitive, view, 0, 0);
    return view->present;
}

static tgi_patch whole_patch(const tg_host_view *view) {
    return (tgi_patch){view->data, view->rows, view->cols, view->row_stride, view->col_stride, view->dtype};
}

/* At most `rows` x `cols` of the view, from an element that is in range. */
static tgi_patch patch_at(tg_host_block *block, const char *primitive, const tg_host_view *view, int64_t row,
                          int64_t col, int64_t rows, int64_t cols) {
    if (!view->data) {
        note_fault(block, TGI_FAULT_SLICE, primitive, view, view->slice_index,
                   tg_slice_count(&view->source->tensor));
        return (tgi_patch){0};
    }
    tgi_patch whole = whole_patch(view);
    return tgi_patch_part(&whole, row, col, rows, cols);
}

/* A tile wholly past the edge is all padding, which a kernel over operands of two sizes relies on. Only the
 * far edges are masked, so a negative position is a fault. */
tgi_patch tgi_tile_patch(tg_host_block *block, const char *primitive, const tg_host_view *view, int64_t i,
                         int64_t j, int64_t rows, int64_t cols) {
    int64_t row = 0, col = 0;
    if (!is_present(block, primitive, view))
        return (tgi_patch){0};
    if (i < 0)
        note_fault(block, TGI_FAULT_TILE_ROW, primitive, view, i, tg_ceil_div(view->rows, rows));
    if (j < 0)
        note_fault(block, TGI_FAULT_TILE_COL, primitive, view, j, tg_ceil_div(view->cols, cols));
    if (__builtin_mul_overflow(i, rows, &row) || __builtin_mul_overflow(j, cols, &col) ||
        !in_range(row, view->rows) || !in_range(col, view->cols))
        return (tgi_patch){0};
    return patch_at(block, primitive, view, row, col, rows, cols);
}

/* ---- Cells: floats, or int64_t for a view of integers ---- */

void tgi_read_cells(tg_host_block *block, const tgi_patch *from, void *cells, int64_t pitch) {
    if (!tgi_holds_integers(from->dtype)) {
        tgi_routines_of(block)->read(from, cells, pitch);
        return;
    }
    for (int64_t row = 0; row < from->rows; row++) {
        int64_t *to = (int64_t *)cells + row * pitch;
        for (int64_t col = 0; col < from->cols; col++) {
            const void *at = from->data + row * from->row_stride + col * from->col_stride;
            to[col] = from->dtype == TG_I64   ? *(const int64_t *)at
                      : from->dtype == TG_I32 ? *(const int32_t *)at
                                              : *(const uint8_t *)at;
        }
    }
}

void tgi_write_cells(tg_host_block *block, const tgi_patch *to, const void *cells, int64_t pitch) {
    if (!tgi_holds_integers(to->dtype)) {
        tgi_routines_of(block)->write(to, cells, pitch);
        return;
    }
    for (int64_t row = 0; row < to->rows; row++) {
        const int64_t *from = (const int64_t *)cells + row * pitch;
        for (int64_t col = 0; col < to->cols; col++) {
            void *at = to->data + row * to->row_stride + col * to->col_stride;
            if (to->dtype == TG_I64)
                *(int64_t *)at = from[col];
            else if (to->dtype == TG_I32)
                *(int32_t *)at = (int32_t)from[col];
            else
                *(uint8_t *)at = from[col] != 0;
        }
    }
}

/* ---- By position ---- */

void tg_host_element(tg_host_block *block, const tg_host_view *view, int64_t row, int64_t col, void *out) {
    memset(out, 0, tgi_holds_integers(view->dtype) ? sizeof(int64_t) : sizeof(float));
    if (!is_present(block, "element", view))
        return;
    if (!in_range(row, view->rows)) {
        note_fault(block, TGI_FAULT_ROW, "element", view, row, view->rows);
    } else if (!in_range(col, view->cols)) {
        note_fault(block, TGI_FAULT_COL, "element", view, col, view->cols);
    } else {
        tgi_patch patch = patch_at(block, "element", view, row, col, 1, 1);
        tgi_read_cells(block, &patch, out, 1);
    }
}

/* A CPU's own prefetcher follows one long run well, but not the short pieces of many rows. */
static void prefetch_after(const tg_host_view *view, int64_t i, int64_t j, const tg_host_tile *tile) {
    enum { LINE_BYTES = 64 };
    const bool ends_rows = (j + 1) * tile->cols >= view->cols;
    const int64_t row = (i + ends_rows) * tile->rows, col = ends_rows ? 0 : (j + 1) * tile->cols;
    if (row >= view->rows || view->col_stride != (int64_t)tg_dtype_size(view->dtype))
        return;
    const tgi_patch whole = whole_patch(view),
                    next = tgi_patch_part(&whole, row, col, tile->rows, tile->cols);
    for (int64_t line = 0; line < next.rows; line++)
        for (int64_t at = 0; at < next.cols * next.col_stride; at += LINE_BYTES)
            __builtin_prefetch(next.data + line * next.row_stride + at);
}

/* One more row and column than the view fills are live, to stand for all of the padding. */
void tg_host_load(tg_host_block *block, const tg_host_view *view, int64_t i, int64_t j, const void *padding,
                  tg_host_tile *out) {
    tgi_patch patch = tgi_tile_patch(block, "load", view, i, j, out->rows, out->cols);
    const int32_t width = tgi_width_for(out, patch.cols + 1);
    tgi_set_live(out, tgi_least(patch.rows + 1, out->rows), width);
    if (patch.cols < width)
        tgi_fill_last_step(out, padding);
    if (patch.rows < out->rows)
        tgi_fill_cells(out, patch.rows, 0, width, padding);
    tgi_read_cells(block, &patch, out->cells, width);
    if (patch.rows > 1)
        prefetch_after(view, i, j, out);
}

void tg_host_store(tg_host_block *block, const tg_host_view *view, int64_t i, int64_t j, tg_host_tile *tile) {
    tgi_patch patch = tgi_tile_patch(block, "store", view, i, j, tile->rows, tile->cols);
    if (patch.rows == 0)
        return;
    tg_host_widen(tile, patch.cols);
    tgi_patch live = tgi_patch_part(&patch, 0, 0, tile->live_rows, patch.cols);
    tgi_write_cells(block, &live, tile->cells, tile->live_cols);
    if (patch.rows > 1)
        prefetch_after(view, i, j, tile);
    if (patch.rows > live.rows) {
        tgi_patch repeats = tgi_patch_part(&patch, live.rows, 0, patch.rows, patch.cols);
        tgi_write_cells(block, &repeats, tgi_cell_at(tile, live.rows, 0), 0);
    }
}

/* ---- By index. Indices mostly count along a row, so they are taken in runs of neighbours. ---- */

typedef struct index_row {
    const int64_t *rows, *cols;
    int64_t row_step, col_step; /* 0 where a single column of indices is broadcast */
    int64_t width;
} index_row;

/* Both tiles are widened already. */
static index_row index_row_at(const tg_host_tile *rows, const tg_host_tile *cols, int64_t row,
                              int64_t width) {
    return (index_row){tgi_cell_at(rows, row, 0), tgi_cell_at(cols, row, 0), rows->cols > 1, cols->cols > 1,
                       width};
}

static bool names_element(const tg_host_view *view, const index_row *indices, int64_t cell) {
    return in_range(indices->rows[cell * indices->row_step], view->rows) &&
           in_range(indices->cols[cell * indices->col_step], view->cols);
}

/* The length of the run that starts at `first`. Its patch is 0 x 0 if it is a run of indices out of range. */
static int64_t next_run(tg_host_block *block, const char *primitive, const tg_host_view *view,
                        const index_row *indices, int64_t first, tgi_patch *patch) {
    int64_t end = first + 1;
    if (!names_element(view, indices, first)) {
        while (end < indices->width && !names_element(view, indices, end))
            end++;
        *patch = (tgi_patch){0};
        return end - first;
    }
    int64_t row = indices->rows[first * indices->row_step], col = indices->cols[first * indices->col_step];
    int64_t limit = tgi_least(indices->width, first + view->cols - col);
    while (end < limit && indices->rows[end * indices->row_step] == row &&
           indices->cols[end * indices->col_step] == col + end - first)
        end++;
    *patch = patch_at(block, primitive, view, row, col, 1, end - first);
    return end - first;
}

void tg_host_gather(tg_host_block *block, const tg_host_view *view, tg_host_tile *rows, tg_host_tile *cols,
                    const void *padding, tg_host_tile *out) {
    tgi_set_live(out, tgi_most(rows->live_rows, cols->live_rows), out->cols);
    is_present(block, "gather", view);
    tg_host_widen(rows, out->cols);
    tg_host_widen(cols, out->cols);
    for (int64_t row = 0; row < out->live_rows; row++) {
        index_row indices = index_row_at(rows, cols, row, out->cols);
        for (int64_t col = 0; col < out->cols;) {
            tgi_patch patch;
            int64_t length = next_run(block, "gather", view, &indices, col, &patch);
            if (patch.rows > 0)
                tgi_read_cells(block, &patch, tgi_cell_at(out, row, col), out->cols);
            else
                tgi_fill_cells(out, row, col, length, padding);
            col += length;
        }
    }
}

void tgi_for_scattered(tg_host_block *block, const char *primitive, const tg_host_view *view,
                       tg_host_tile *rows, tg_host_tile *cols, tg_host_tile *tile, int64_t height,
                       tgi_patch_writer write) {
    is_present(block, primitive, view);
    tg_host_widen(rows, tile->cols);
    tg_host_widen(cols, tile->cols);
    tg_host_widen(tile, tile->cols);
    for (int64_t row = 0; row < height; row++) {
        index_row indices = index_row_at(rows, cols, row, tile->cols);
        for (int64_t col = 0; col < tile->cols;) {
            tgi_patch patch;
            int64_t length = next_run(block, primitive, view, &indices, col, &patch);
            if (patch.rows > 0)
                write(block, &patch, tgi_cell_at(tile, row, col));
            col += length;
        }
    }
}

static void write_row(tg_host_block *block, const tgi_patch *to, const void *cells) {
    tgi_write_cells(block, to, cells, to->cols);
}

/* The rows after the live ones would only write the same again. */
void tg_host_scatter(tg_host_block *block, const tg_host_view *view, tg_host_tile *rows, tg_host_tile *cols,
                     tg_host_tile *tile) {
    int64_t live = tgi_most(tgi_most(rows->live_rows, cols->live_rows), tile->live_rows);
    tgi_for_scattered(block, "scatter", view, rows, cols, tile, live, write_row);
}
