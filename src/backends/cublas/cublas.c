/* cuBLASLt computes a column-major D = A B. A row-major c is such a D if seen transposed: c' = b' a'. */
#include "backends/cublas/lt.h"
#include "base/error.h"

#include <pthread.h>
#include <stdlib.h>
#include <tilegym/cublas.h>

enum { WORKSPACE_BYTES = 32 << 20 }; /* what Hopper's kernels need to be all on offer */
enum { A, B, D, MATRIX_COUNT };
enum { ABSENT = -1 };

/* A column-major matrix as it lies in memory. */
typedef struct matrix {
    int operand; /* see operand_index */
    int type;
    int32_t transposed; /* the product uses its transpose */
    int64_t rows, cols, leading, batch_stride;
    uint32_t alignment;
    lt_layout layout;
} matrix;

typedef struct lt_call {
    tg_device device;
    matrix matrix[MATRIX_COUNT];
    int32_t batches;
    int compute_type;
    uint32_t epilogue;
    int bias, scale_a, scale_b; /* operand indices */

    const tgi_lt *lt;
    lt_handle handle;
    lt_operation operation;
    pthread_mutex_t operation_lock; /* it holds a run's bias and scales, and threads share plans */
    lt_algorithm algorithm;
} lt_call;

/* ---- Operands: inputs are numbered first, then outputs ---- */

static const tg_tensor *operand_at(const tg_problem *problem, int index) {
    return index < TG_MAX_INPUTS ? problem->in[index] : problem->out[index - TG_MAX_INPUTS];
}

static int operand_index(const tg_problem *problem, const tg_tensor *tensor) {
    for (int index = 0; tensor && index < TG_MAX_INPUTS + TG_MAX_OUTPUTS; index++)
        if (operand_at(problem, index) == tensor)
            return index;
    return ABSENT;
}

/* ---- Running ---- */

static int point_at(const lt_call *call, int attribute, const tg_problem *problem, int operand) {
    if (operand == ABSENT)
        return LT_SUCCESS;
    const void *address = operand_at(problem, operand)->data;
    return call->lt->operation_set(call->operation, attribute, &address, sizeof address);
}

static tg_status run(const void *state, const tg_problem *problem, tg_stream stream, void *workspace) {
    lt_call *call = (lt_call *)state;
    const matrix *a = &call->matrix[A], *b = &call->matrix[B], *d = &call->matrix[D];
    const float one = 1, zero = 0;
    void *result = operand_at(problem, d->operand)->data;

    pthread_mutex_lock(&call->operation_lock);
    int status = point_at(call, LT_OPERATION_BIAS, problem, call->bias);
    if (!status)
        status = point_at(call, LT_OPERATION_SCALE_A, problem, call->scale_a);
    if (!status)
        status = point_at(call, LT_OPERATION_SCALE_B, problem, call->scale_b);
    if (!status)
        status = call->lt->matmul(call->handle, call->operation, &one, operand_at(problem, a->operand)->data,
                                  a->layout, operand_at(problem, b->operand)->data, b->layout, &zero, result,
                                  d->layout, result, d->layout, &call->algorithm, workspace, WORKSPACE_BYTES,
                                  stream);
    pthread_mutex_unlock(&call->operation_lock);
    return tgi_lt_check(status, "multiply");
}

/* ---- Preparing ---- */

static int create_layout(const lt_call *call, matrix *m) {
    const tgi_lt *lt = call->lt;
    int status = lt->layout_create(&m->layout, m->type, (uint64_t)m->rows, (uint64_t)m->cols, m->leading);
    if (status || call->batches == 1)
        return status;
    status = lt->layout_set(m->layout, LT_LAYOUT_BATCH_COUNT, &call->batches, sizeof call->batches);
    if (status)
        return status;
    return lt->layout_set(m->layout, LT_LAYOUT_BATCH_STRIDE, &m->batch_stride, sizeof m->batch_stride);
}

static int create_descriptors(lt_call *call) {
    const tgi_lt *lt = call->lt;
    int status = lt->operation_create(&call->operation, call->compute_type, LT_F32);
    if (!status)
        status = lt->operation_set(call->operation, LT_OPERATION_EPILOGUE, &call->epilogue, sizeof(uint32_t));
    for (int i = A; i <= B && !status; i++)
        status = lt->operation_set(call->operation, LT_OPERATION_TRANSPOSE_A + i, &call->matrix[i].transposed,
                                   sizeof(int32_t));
    for (int i = 0; i < MATRIX_COUNT && !status; i++)
        status = create_layout(call, &call->matrix[i]);
    return status;
}

static int set_preferences(const lt_call *call, lt_preference preference) {
    const tgi_lt *lt = call->lt;
    const uint64_t workspace = WORKSPACE_BYTES;
    const uint32_t reductions = LT_REDUCE_IN_COMPUTE_TYPE; /* split-K must not round its partial sums */
    const uint32_t alignments[] = {call->matrix[A].alignment, call->matrix[B].alignment,
                                   call->matrix[D].alignment, call->matrix[D].alignment};
    int status = lt->preference_set(preference, LT_PREFER_WORKSPACE_BYTES, &workspace, sizeof workspace);
    if (!status)
        status = lt->preference_set(preference, LT_PREFER_REDUCTIONS, &reductions, sizeof reductions);
    for (int i = 0; i < 4 && !status; i++)
        status = lt->preference_set(preference, LT_PREFER_ALIGNMENT_A + i, &alignments[i], sizeof(uint32_t));
    return status;
}

static int choose_algorithm(lt_call *call) {
    lt_preference preference = NULL;
    int status = call->lt->preference_create(&preference);
    if (status)
        return status;
    lt_suggestion best = {0};
    int count = 0;
    const matrix *m = call->matrix;
    status = set_preferences(call, preference);
    if (!status)
        status = call->lt->suggest(call->handle, call->operation, m[A].layout, m[B].layout, m[D].layout,
                                   m[D].layout, preference, 1, &best, &count);
    call->lt->preference_destroy(preference);
    call->algorithm = best.algorithm;
    return !status && count == 0 ? LT_NOT_SUPPORTED : status;
}

static tg_status prepare(void *state) {
    lt_call *call = state;
    tg_status opened = tgi_lt_open(call->device, &call->lt, &call->handle);
    if (opened != TG_OK)
        return opened;
    int status = create_descriptors(call);
    if (!status)
        status = choose_algorithm(call);
    if (status == LT_NOT_SUPPORTED || status == LT_INVALID_VALUE)
        return tg_fail(TG_ERR_UNSUPPORTED, "cuBLASLt has no kernel for these types, sizes and alignments");
    return tgi_lt_check(status, "choose a kernel");
}

static void destroy(void *state) {
    lt_call *call = state;
    for (int i = 0; i < MATRIX_COUNT; i++)
        if (call->matrix[i].layout)
            call->lt->layout_destroy(call->matrix[i].layout);
    if (call->operation)
        call->lt->operation_destroy(call->operation);
    pthread_mutex_destroy(&call->operation_lock);
    free(call);
}

/* ---- Planning ---- */

static int lt_type(tg_dtype dtype) {
    switch (dtype) {
    case TG_F16:
        return LT_F16;
    case TG_BF16:
        return LT_BF16;
    case TG_F8E4M3:
        return LT_E4M3;
    case TG_F8E5M2:
        return LT_E5M2;
    default:
        return LT_F32;
    }
}

/* Whether the tensor's matrices are column-major if `down` is taken as the axis down a column. */
static bool lay_out(const tg_tensor *tensor, int down, int across, matrix *m) {
    m->rows = tensor->shape[down];
    m->cols = tensor->shape[across];
    m->leading = m->cols == 1 ? m->rows : tensor->stride[across];
    return (m->rows == 1 || tensor->stride[down] == 1) && m->leading >= m->rows && m->leading <= INT32_MAX &&
           m->cols <= INT32_MAX;
}

/* Describes the tensor's last two axes, or with `swap` their transpose. */
static bool describe(const tg_problem *problem, const tg_tensor *tensor, bool swap, matrix *m) {
    int down = tensor->rank - (swap ? 1 : 2), across = tensor->rank - (swap ? 2 : 1);
    *m = (matrix){.operand = operand_index(problem, tensor),
                  .type = lt_type(tensor->dtype),
                  .batch_stride = tensor->rank > 2 ? tensor->stride[0] : 0,
                  .alignment = (uint32_t)tg_alignment(tensor)};
    m->transposed = !lay_out(tensor, down, across, m);
    return m->batch_stride >= 0 && (!m->transposed || lay_out(tensor, across, down, m));
}

static uint32_t epilogue_of(const tg_cublas_product *product) {
    uint32_t epilogue = product->bias ? LT_EPILOGUE_BIAS : 0;
    if (product->activation != TG_CUBLAS_IDENTITY)
        epilogue |= product->activation == TG_CUBLAS_RELU ? LT_EPILOGUE_RELU : LT_EPILOGUE_GELU;
    return epilogue ? epilogue : LT_EPILOGUE_NONE;
}

static bool is_one_value(const tg_tensor *scale) { return !scale || tg_element_count(scale) == 1; }

static bool is_fp8(const tg_tensor *tensor) { return TG_TYPE(tensor->dtype) & TG_FP8S; }

/* cuBLASLt reads a scale as f32, and defines it only for fp8. */
static bool takes_scale(const tg_tensor *scale, const tg_tensor *operand) {
    return !scale || (scale->dtype == TG_F32 && is_fp8(operand));
}

static bool is_plain_bias(const tg_tensor *bias, const tg_tensor *c) {
    return bias->dtype == c->dtype && bias->stride[0] == 1 && tg_alignment(bias) == 16;
}

static tg_status translate(tg_planner *planner, const tg_problem *problem, const tg_cublas_product *product,
                           lt_call *call) {
    const tg_tensor *c = product->c;
    bool swap = describe(problem, c, true, &call->matrix[D]) && !call->matrix[D].transposed;
    const tg_tensor *tensors[] = {swap ? product->b : product->a, swap ? product->a : product->b, c};
    for (int i = 0; i < MATRIX_COUNT; i++) {
        const int64_t *strides = &tensors[i]->stride[tensors[i]->rank - 2];
        if (!describe(problem, tensors[i], swap, &call->matrix[i]))
            return tg_decline(planner,
                              "cuBLASLt needs one stride of 1, and the other positive and below 2^31; a "
                              "matrix has %lld and %lld",
                              (long long)strides[0], (long long)strides[1]);
    }
    if (product->bias && !(swap && is_plain_bias(product->bias, c)))
        return tg_decline(planner, "cuBLASLt adds only an aligned, dense bias of a row-major output's type");
    if (product->bias && is_fp8(product->a) && tg_dtype_size(c->dtype) != 2)
        return tg_decline(planner, "cuBLASLt reads the bias of an fp8 product as a 16-bit type, not as %s",
                          tg_dtype_name(c->dtype));
    if (!takes_scale(product->scale_a, product->a) || !takes_scale(product->scale_b, product->b))
        return tg_decline(planner, "cuBLASLt scales only fp8 operands, and only by f32");
    if (!is_one_value(product->scale_a) || !is_one_value(product->scale_b))
        return tg_decline(planner, "cuBLASLt is given one scale per tensor, not per row");
    if (c->rank > 2 && c->shape[0] > INT32_MAX)
        return tg_decline(planner, "%lld batches are too many for cuBLASLt", (long long)c->shape[0]);

    call->device = c->device;
    call->batches = c->rank > 2 ? (int32_t)c->shape[0] : 1;
    call->compute_type = product->tf32 && product->a->dtype == TG_F32 ? LT_COMPUTE_TF32 : LT_COMPUTE_F32;
    call->epilogue = epilogue_of(product);
    call->bias = operand_index(problem, product->bias);
    call->scale_a = operand_index(problem, swap ? product->scale_b : product->scale_a);
    call->scale_b = operand_index(problem, swap ? product->scale_a : product->scale_b);
    return TG_OK;
}

static tg_status check_product(const tg_problem *problem, const tg_cublas_product *product) {
    const tg_tensor *a = product->a, *b = product->b, *c = product->c;
    if (!a || !b || !c || !TGI_RESERVED_IS_ZERO(product) ||
        (unsigned)product->activation > TG_CUBLAS_GELU_TANH)
        return TGI_FAIL(
            TG_ERR_ARGUMENT,
            "a tg_cublas_product needs a, b and c, a known activation, and zeros in its reserved words");
    const tg_tensor *tensors[] = {a, b, c, product->bias, product->scale_a, product->scale_b};
    for (size_t i = 0; i < TGI_COUNT(tensors); i++)
        if (tensors[i] && (operand_index(problem, tensors[i]) == ABSENT ||
                           !(TG_TYPE(tensors[i]->dtype) & (TG_FLOATS | TG_FP8S))))
            return TGI_FAIL(
                TG_ERR_ARGUMENT,
                "a tg_cublas_product takes floats among the problem's own operands, and no views of them");
    int rank = c->rank;
    if (rank < 2 || rank > 3 || a->rank != rank || b->rank != rank || a->shape[0] != c->shape[0] ||
        a->shape[rank - 2] != c->shape[rank - 2] || tg_cols(a) != b->shape[rank - 2] ||
        tg_cols(b) != tg_cols(c) || (rank == 3 && b->shape[0] != c->shape[0]) ||
        (product->bias && (product->bias->rank != 1 || tg_cols(product->bias) != tg_cols(c))))
        return TGI_FAIL(
            TG_ERR_SHAPE,
            "a tg_cublas_product is [M, K] by [K, N] into [M, N], or a batch of those, with a bias of [N]");
    return TG_OK;
}

tg_status tg_plan_cublas(tg_planner *planner, const tg_problem *problem, const tg_cublas_product *product) {
    TG_TRY(check_product(problem, product));
    if (tg_cols(product->a) == 0)
        return tg_decline(planner, "cuBLASLt takes no product with K = 0");

    lt_call *call = calloc(1, sizeof *call);
    if (!call)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory to plan a call of cuBLASLt");
    pthread_mutex_init(&call->operation_lock, NULL);
    tg_status status = translate(planner, problem, product, call);
    if (status != TG_OK) {
        destroy(call);
        return status;
    }
    tg_scratch(planner, TG_F32, 1, (int64_t[]){WORKSPACE_BYTES / sizeof(float)});
    return tg_record_callback(
        planner, &(tg_callback){.run = run, .prepare = prepare, .destroy = destroy, .state = call});
}
