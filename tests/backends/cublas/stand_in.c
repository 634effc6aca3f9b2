/* Takes the place of lt.c: a column-major f32 product on the host, with cuBLASLt's rules for its arguments.
 */
#include "backends/cublas/lt.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/op.h>

/* Every kind of descriptor keeps its attributes by their numbers. */
typedef struct descriptor {
    int64_t rows, cols, leading;
    union {
        int32_t small;
        int64_t large;
        const float *address;
    } attribute[32];
} descriptor;

static int make(void *made, descriptor value) {
    descriptor *copy = malloc(sizeof *copy);
    if (copy)
        *copy = value;
    memcpy(made, &copy, sizeof(void *));
    return copy ? LT_SUCCESS : LT_ALLOC_FAILED;
}

#define DEFINE_SET_AND_DESTROY(kind)                                                                         \
    static int kind##_set(lt_##kind object, int attribute, const void *value, size_t size) {                 \
        memcpy(&((descriptor *)object)->attribute[attribute], value, size);                                  \
        return LT_SUCCESS;                                                                                   \
    }                                                                                                        \
    static int kind##_destroy(lt_##kind object) { return free(object), LT_SUCCESS; }

DEFINE_SET_AND_DESTROY(operation)
DEFINE_SET_AND_DESTROY(layout)
DEFINE_SET_AND_DESTROY(preference)

static int operation_create(lt_operation *operation, int compute_type, int scale_type) {
    return compute_type == LT_COMPUTE_F32 && scale_type == LT_F32 ? make(operation, (descriptor){0})
                                                                  : LT_NOT_SUPPORTED;
}

static int layout_create(lt_layout *layout, int type, uint64_t rows, uint64_t cols, int64_t leading) {
    descriptor value = {(int64_t)rows, (int64_t)cols, leading, {[LT_LAYOUT_BATCH_COUNT].small = 1}};
    return type == LT_F32 && leading >= value.rows ? make(layout, value) : LT_INVALID_VALUE;
}

static int preference_create(lt_preference *preference) { return make(preference, (descriptor){0}); }

static int suggest(lt_handle handle, lt_operation operation, lt_layout a, lt_layout b, lt_layout c,
                   lt_layout d, lt_preference preference, int wanted, lt_suggestion *found, int *count) {
    (void)handle, (void)operation, (void)a, (void)b, (void)c, (void)d, (void)found;
    bool keeps_f32 =
        ((descriptor *)preference)->attribute[LT_PREFER_REDUCTIONS].small == LT_REDUCE_IN_COMPUTE_TYPE;
    *count = keeps_f32 ? wanted : 0;
    return LT_SUCCESS;
}

static float *at(const void *data, lt_layout layout, bool transposed, int64_t batch, int64_t row,
                 int64_t col) {
    const descriptor *m = (descriptor *)layout;
    float *matrix = (float *)data + batch * m->attribute[LT_LAYOUT_BATCH_STRIDE].large;
    return transposed ? &matrix[col + row * m->leading] : &matrix[row + col * m->leading];
}

static int matmul(lt_handle handle, lt_operation operation, const void *alpha, const void *a,
                  lt_layout a_layout, const void *b, lt_layout b_layout, const void *beta, const void *c,
                  lt_layout c_layout, void *d, lt_layout d_layout, const lt_algorithm *algorithm,
                  void *workspace, size_t workspace_bytes, tg_stream stream) {
    (void)handle, (void)c, (void)c_layout, (void)algorithm, (void)stream;
    const descriptor *op = (descriptor *)operation, *left = (descriptor *)a_layout,
                     *out = (descriptor *)d_layout;
    bool trans_a = op->attribute[LT_OPERATION_TRANSPOSE_A].small,
         trans_b = op->attribute[LT_OPERATION_TRANSPOSE_A + 1].small;
    int epilogue = op->attribute[LT_OPERATION_EPILOGUE].small;
    if (*(const float *)beta != 0 || (trans_a ? left->cols : left->rows) != out->rows)
        return LT_INVALID_VALUE;
    ((char *)workspace)[workspace_bytes - 1] = 0;
    for (int64_t i = 0; i < out->attribute[LT_LAYOUT_BATCH_COUNT].small * out->rows * out->cols; i++) {
        int64_t row = i % out->rows, col = i / out->rows % out->cols, batch = i / out->rows / out->cols;
        double sum = 0;
        for (int64_t k = 0; k < (trans_a ? left->rows : left->cols); k++)
            sum +=
                (double)*at(a, a_layout, trans_a, batch, row, k) * *at(b, b_layout, trans_b, batch, k, col);
        sum *= *(const float *)alpha;
        if (epilogue & LT_EPILOGUE_BIAS)
            sum += op->attribute[LT_OPERATION_BIAS].address[row];
        *at(d, d_layout, false, batch, row, col) = (float)(epilogue & LT_EPILOGUE_RELU ? fmax(sum, 0) : sum);
    }
    return LT_SUCCESS;
}

tg_status tgi_lt_open(tg_device device, const tgi_lt **lt, lt_handle *handle) {
    static const tgi_lt functions = {
        NULL,       NULL,           operation_create,  operation_set,  operation_destroy,  layout_create,
        layout_set, layout_destroy, preference_create, preference_set, preference_destroy, suggest,
        matmul};
    (void)device;
    *lt = &functions;
    *handle = NULL;
    return TG_OK;
}

tg_status tgi_lt_check(int status, const char *doing) {
    return status ? tg_fail(TG_ERR_RUNTIME, "the stand-in could not %s: status %d", doing, status) : TG_OK;
}
