/* top_k, sort, and the backward of both. */
#include "common/family.h"
#include "rows/top_k/runs.h"

#include <stdlib.h>
#include <tilegym/tiling.h>

typedef struct entry {
    double key;
    int64_t index;
} entry;

static int by_key_then_index(const void *first, const void *second) {
    const entry *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->index > b->index) - (a->index < b->index);
}

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0];
    int64_t cols = tg_cols(x);
    double direction = tg_attr_int(p, "descending") ? -1 : 1;
    entry *entries = calloc((size_t)cols + 1, sizeof *entries);
    if (!entries) {
        tgi_fill_with_nan(p);
        return;
    }
    for (int64_t row = 0, rows = tg_rows(x); row < rows; row++) {
        for (int64_t col = 0; col < cols; col++) {
            double value = tg_get_at(x, row, col); /* an infinity makes way for NaN */
            entries[col] = (entry){direction * (isnan(value) ? INFINITY : fmin(value, DBL_MAX)), col};
        }
        qsort(entries, (size_t)cols, sizeof *entries, by_key_then_index);
        for (int64_t col = 0; col < tg_cols(p->out[0]); col++) {
            tg_set_at(p->out[0], row, col, tg_get_at(x, row, entries[col].index));
            tg_set_at(p->out[1], row, col, (double)entries[col].index);
        }
    }
    free(entries);
}

static tg_status check(const tg_problem *p) {
    long long k = tg_attr_int(p, "k"), length = tg_dim(p, "N");
    if (k > length)
        return tg_fail(TG_ERR_SHAPE, "k=%lld is more than a row has: N = %lld", k, length);
    return TG_OK;
}

#define OUTPUTS(shape)                                                                                       \
    {                                                                                                        \
        {"values", shape, .like = "x"}, { "indices", shape, TG_TYPE(TG_I64) }                                \
    }
#define DESCENDING(by_default)                                                                               \
    {                                                                                                        \
        "descending", TG_ATTR_BOOL, .fallback.i = (by_default),                                              \
                                    .doc = "The greatest comes first, and not the least."                    \
    }

TG_OP(top_k,
      .doc = "The first k elements that sort gives, by default the greatest, and where in the row they were.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = OUTPUTS("[..., k]"),
      .attrs = {{"k", TG_ATTR_INT, .max = 0x1p48, .required = true, .doc = "At most N."}, DESCENDING(true)},
      .check = check, .reference = reference, .backward = "top_k_backward N=length", .splits = "...",
      .independent = "...", .error = tgi_no_error,
      .cases = TG_LINES("batch=5 N=264 k=6", "dtype=f32 batch=2x3 N=1 k=0,1",
                        "dtype=bf16 batch=2 N=4099 k=50,700"),
      .large_cases = TGI_LARGE_ROW_CASES("k=2"));
TG_TILE_IMPL(top_k, .plan = tgi_plan_ordering);

TG_OP(sort,
      .doc = "Each row's elements in order, and where in the row they were. Equal ones keep their order, -0 "
             "equals 0, and NaN is greater than all.",
      .inputs = {{"x", "[..., N]", TG_FLOATS}}, .outputs = OUTPUTS("[..., N]"), .attrs = {DESCENDING(false)},
      .reference = reference, .backward = "top_k_backward N=length", .splits = "...", .independent = "...",
      .error = tgi_no_error, .cases = TG_LINES("batch=5 N=72", "dtype=bf16 batch=2x1 N=4099 descending=1"));
TG_TILE_IMPL(sort, .plan = tgi_plan_ordering);

static bool has_bad_index(const tg_tensor *indices, int64_t row, int64_t length) {
    for (int64_t col = 0; col < tg_cols(indices); col++)
        if (tg_get_at(indices, row, col) < 0 || tg_get_at(indices, row, col) >= (double)length)
            return true;
    return false;
}

static void backward_reference(const tg_problem *p) {
    const tg_tensor *grad = p->in[0], *dx = p->out[0];
    for (int64_t row = 0; row < tg_rows(dx); row++) {
        bool is_bad = has_bad_index(p->in[1], row, tg_cols(dx));
        for (int64_t col = 0; col < tg_cols(dx); col++)
            tg_set_at(dx, row, col, is_bad ? NAN : 0);
        for (int64_t col = 0; !is_bad && col < tg_cols(grad); col++)
            tg_set_at(dx, row, (int64_t)tg_get_at(p->in[1], row, col), tg_get_at(grad, row, col));
    }
}

/* None comes twice in a row. The second row has one out of range, as have all if they are too short. */
static void fill_indices(const tg_problem *p, const tg_tensor *indices, uint64_t seed) {
    int64_t cols = tg_cols(indices), length = tg_attr_int(p, "length");
    for (int64_t i = 0, count = tg_element_count(indices); i < count; i++) {
        int64_t rank = (i + i / cols + (int64_t)(seed % 7)) % cols;
        tg_set(indices, i, (double)(i == cols ? -1 : length > cols ? rank * (length / cols) : rank));
    }
}

TG_OP(
    top_k_backward,
    .doc =
        "The gradient of the input of top_k or sort: grad at the indices, and zeros elsewhere. An index out "
        "of range makes its row NaN. Of one that comes twice in a row, either element may be kept.",
    .inputs = {{"grad", "[..., K]", TG_FLOATS}, {"indices", "[..., K]", TG_INDICES, .fill = fill_indices}},
    .outputs = {{"dx", "[..., length]", .like = "grad"}},
    .attrs = {{"length", TG_ATTR_INT, .max = 0x1p48, .required = true,
               .doc = "The length of the input's rows."}},
    .reference = backward_reference, .splits = "...", .independent = "...", .error = tgi_no_error,
    .cases = TG_LINES("batch=5 K=6 length=264", "dtype=f32 batch=2x3 K=131 length=131 indices.dtype=i64"));

TG_TILE_KERNEL(fill_with_zeros);
TG_TILE_KERNEL(scatter_along_rows);

static tg_status plan_scatter(tg_planner *planner, const tg_problem *p, bool scatters, bool spoils) {
    return tg_plan_gathering_tiles(planner, &scatter_along_rows_kernel,
                                   TG_ARGS(tg_arg_view(p->in[0]), tg_arg_index_view(p->in[1]),
                                           tg_arg_view(p->out[0]), tg_arg_const(scatters),
                                           tg_arg_const(spoils)));
}

static tg_status plan_backward(tg_planner *planner, const tg_problem *p) {
    enum { NARROWEST_TILE = 64 };
    TG_TRY(tg_plan_elementwise(planner, &fill_with_zeros_kernel, TG_ARGS(tg_arg_view(p->out[0]))));
    bool shares_rows = tg_dim(p, "K") > NARROWEST_TILE; /* then one block could write over another's NaN */
    TG_TRY(plan_scatter(planner, p, true, !shares_rows));
    return shares_rows ? plan_scatter(planner, p, false, true) : TG_OK;
}

TG_TILE_IMPL(top_k_backward, .plan = plan_backward);
