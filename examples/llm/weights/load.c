#include "load.h"

#include "common/progress.h"
#include "unpack.h"

#include <stdlib.h>

/* In elements. What an op must change passes through so much of the device's memory. No row is longer. */
enum { PIECE = 1 << 22 };

typedef struct loader {
    tg_tensor staging;
    tg_stream stream;
} loader;

static bool load_through(const loader *l, const char *op, tg_tensor to, tg_tensor from) {
    tg_tensor staged = tg_view(l->staging.data, from.dtype, to.device, to.rank, to.shape);
    return TG(tg_copy(&staged, &from, l->stream)) &&
           TG(tg_dispatch(op, &(tg_call){.in = {&staged}, .out = {&to}, .stream = l->stream}));
}

static bool load_piece(const loader *l, tg_tensor to, tg_tensor from) {
    return from.dtype == to.dtype ? TG(tg_copy(&to, &from, l->stream)) : load_through(l, "copy", to, from);
}

static bool load_rows(const loader *l, const tg_tensor *stack, int64_t first_row, int64_t rows,
                      const void *data, tg_dtype dtype) {
    int64_t count = rows * stack->stride[0];
    tg_tensor from = tg_view(data, dtype, TG_HOST, SHAPE(count));
    bool ok = true;
    for (int64_t done = 0; ok && done < count; done += PIECE) {
        int64_t size = least(PIECE, count - done);
        ok = load_piece(l, view_from(stack, first_row * stack->stride[0] + done, SHAPE(size)),
                        view_from(&from, done, SHAPE(size)));
    }
    return ok;
}

static bool load_expanded(const loader *l, const parameter *p, const unpacked *u) {
    const stored_matrix *m = &p->from;
    int64_t band = least(m->rows, PIECE / m->cols);
    float *values = allocate((size_t)(band * m->cols), sizeof *values);
    bool ok = true;
    for (int64_t row = 0; ok && row < m->rows; row += band) {
        int64_t rows = least(band, m->rows - row);
        expand_rows(m, u, row, rows, values);
        ok = load_rows(l, p->stack, p->first_row + row, rows, values, TG_F32);
    }
    free(values);
    return ok;
}

static bool load_codes(const loader *l, const parameter *p, const uint8_t *codes) {
    if (!p->quantised->is_interleaved)
        return load_rows(l, p->stack, p->first_row, p->from.rows, codes, TG_U4X2);
    int64_t pairs = p->stack->shape[1];
    bool ok = true;
    for (int64_t row = 0, band = PIECE / pairs; ok && row < p->from.rows; row += band) {
        tg_tensor to =
            view_from(p->stack, (p->first_row + row) * pairs, SHAPE(least(band, p->from.rows - row), pairs));
        ok = load_through(l, "int4_interleave", to,
                          tg_view(codes + row * pairs, TG_U4X2, TG_HOST, 2, to.shape));
    }
    return ok;
}

static bool load_int4(const loader *l, const parameter *p, const unpacked *u) {
    const stored_matrix *m = &p->from;
    const linear *to = p->quantised;
    int32_t *order = m->groups ? order_by_group(m) : NULL;
    if (order)
        reorder_codes(m, order, u->codes);
    bool ok = (!order || load_rows(l, &to->order, 0, m->cols, order, TG_I32)) && load_codes(l, p, u->codes) &&
              load_rows(l, &to->scales, p->first_row, m->rows, u->scales, TG_F32) &&
              load_rows(l, &to->zero_points, p->first_row, m->rows, u->zero_points, TG_U4X2);
    free(order);
    return ok;
}

static bool load_fp8(const loader *l, const parameter *p, const unpacked *u) {
    const linear *to = p->quantised;
    return load_rows(l, &to->weight, p->first_row, p->from.rows, p->from.values->bytes.at, TG_F8E4M3) &&
           load_rows(l, &to->scales, p->first_row / FP8_BLOCK, divide_up(p->from.rows, FP8_BLOCK), u->scales,
                     TG_F32);
}

static bool load_parameter(const loader *l, const parameter *p) {
    const stored_matrix *m = &p->from;
    if (m->q.format == FORMAT_FLOATS)
        return load_rows(l, p->stack, p->first_row, m->rows, m->values->bytes.at, m->values->dtype);
    unpacked u = unpack(m);
    bool ok = !p->quantised ? load_expanded(l, p, &u) : is_int4(m) ? load_int4(l, p, &u) : load_fp8(l, p, &u);
    unpacked_free(&u);
    return ok;
}

bool weights_load(const weights *w, tg_stream stream) {
    loader l = {tg_view(NULL, TG_F32, w->embeddings.device, SHAPE(PIECE)), stream};
    size_t total = 0, done = 0;
    for (size_t i = 0; i < w->parameter_count; i++)
        total += w->parameters[i].from.values->bytes.size;
    bool ok = TG(tg_alloc(&l.staging));
    for (size_t i = 0; ok && i < w->parameter_count; i++) {
        progress_show("loading weights: %zu%% of %.2f GB", 100 * done / total, (double)total / 1e9);
        ok = load_parameter(&l, &w->parameters[i]);
        done += w->parameters[i].from.values->bytes.size;
    }
    ok = ok && TG(tg_synchronize(l.staging.device, stream));
    progress_clear();
    tg_free(&l.staging);
    return ok;
}
