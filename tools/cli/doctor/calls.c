/* The functions are called by their binary interface, so a build needs none of these libraries' headers.
 * Where there is a choice, they are ones that ZLUDA has. Handles are left to the end of the probe's
 * process. */
#include "calls.h"

#include "base/libraries/loader.h"
#include "runner.h"

#include <math.h>
#include <string.h>

typedef struct session {
    doctor_row *row;
    void *library;
    runner run;
} session;

static const float one = 1, zero = 0;

static bool find(session *s, const char *name, void *function) {
    if (s->run.status == TG_OK) {
        DOCTOR_STAGE(s->row, "in %s", name);
        runner_note(&s->run, tgi_library_symbol(s->library, name, function));
    }
    return s->run.status == TG_OK;
}

/* Calls `int name parameters`, unless something has failed already. */
#define CALL(s, name, parameters, ...)                                                                       \
    do {                                                                                                     \
        int(*function) parameters; /* NOLINT(bugprone-macro-parentheses) */                                  \
        int result = find(s, #name, (void *)&function) ? function(__VA_ARGS__) : 0;                          \
        if (result != 0)                                                                                     \
            runner_note(&(s)->run, tg_fail(TG_ERR_RUNTIME, #name " returned status %d", result));            \
    } while (0)

/* Four-byte values, on the device. */
static mirrored place(session *s, const void *values, int count) {
    mirrored placed = runner_mirrored(&s->run, TG_F32, count, 0);
    if (values && s->run.status == TG_OK)
        memcpy(placed.host.data, values, (size_t)count * 4);
    upload(&s->run, &placed);
    return placed;
}

static tg_status finish(session *s, const mirrored *result, const float *expected) {
    DOCTOR_STAGE(s->row, "waiting for the answer");
    download(&s->run, result);
    for (int i = 0; s->run.status == TG_OK && i < result->host.shape[0]; i++)
        if (!(fabsf(floats(result)[i] - expected[i]) < 1e-3f))
            runner_note(&s->run, tg_fail(TG_ERR_RUNTIME, "a wrong answer: element %d is %g, not %g", i,
                                         floats(result)[i], expected[i]));
    runner_release(&s->run);
    return runner_verdict(&s->run);
}

/* Matrices here are column-major. */
tg_status doctor_call_cublas(doctor_row *row, void *library, tg_device device) {
    enum { AS_IT_IS = 0 };
    session s = {row, library, {.device = device}};
    mirrored a = place(&s, (float[]){1, 2, 3, 4}, 4), b = place(&s, (float[]){5, 6, 7, 8}, 4),
             c = place(&s, NULL, 4);
    void *handle = NULL;
    CALL(&s, cublasCreate_v2, (void **), &handle);
    CALL(&s, cublasSgemm_v2,
         (void *, int, int, int, int, int, const float *, void *, int, void *, int, const float *, void *,
          int),
         handle, AS_IT_IS, AS_IT_IS, 2, 2, 2, &one, a.device.data, 2, b.device.data, 2, &zero, c.device.data,
         2);
    return finish(&s, &c, (float[]){23, 34, 31, 46});
}

tg_status doctor_call_cusparse(doctor_row *row, void *library, tg_device device) {
    enum { AS_IT_IS = 0, F32 = 0, FROM_ZERO = 0, ANY_ALGORITHM = 0, COLUMN_MAJOR = 1, I32 = 2 };
    session s = {row, library, {.device = device}};
    mirrored rows = place(&s, (int32_t[]){0, 1, 1}, 3), cols = place(&s, (int32_t[]){0, 0, 1}, 3);
    mirrored values = place(&s, (float[]){1, 2, 4}, 3), b = place(&s, (float[]){5, 6, 7, 8}, 4),
             c = place(&s, NULL, 4);
    void *handle = NULL, *sparse = NULL, *dense = NULL, *product = NULL;
    size_t bytes = 0;
    CALL(&s, cusparseCreate, (void **), &handle);
    CALL(&s, cusparseCreateConstCoo,
         (void **, int64_t, int64_t, int64_t, void *, void *, void *, int, int, int), &sparse, 2, 2, 3,
         rows.device.data, cols.device.data, values.device.data, I32, FROM_ZERO, F32);
    CALL(&s, cusparseCreateConstDnMat, (void **, int64_t, int64_t, int64_t, void *, int, int), &dense, 2, 2,
         2, b.device.data, F32, COLUMN_MAJOR);
    CALL(&s, cusparseCreateDnMat, (void **, int64_t, int64_t, int64_t, void *, int, int), &product, 2, 2, 2,
         c.device.data, F32, COLUMN_MAJOR);
    CALL(&s, cusparseSpMM_bufferSize,
         (void *, int, int, const float *, void *, void *, const float *, void *, int, int, size_t *), handle,
         AS_IT_IS, AS_IT_IS, &one, sparse, dense, &zero, product, F32, ANY_ALGORITHM, &bytes);
    void *workspace = runner_tensor(&s.run, device, TG_BOOL, (int64_t)bytes + 1, 0).data;
    CALL(&s, cusparseSpMM,
         (void *, int, int, const float *, void *, void *, const float *, void *, int, int, void *), handle,
         AS_IT_IS, AS_IT_IS, &one, sparse, dense, &zero, product, F32, ANY_ALGORITHM, workspace);
    return finish(&s, &c, (float[]){5, 34, 7, 46});
}

tg_status doctor_call_cufft(doctor_row *row, void *library, tg_device device) {
    enum { COMPLEX_TO_COMPLEX = 0x29, FORWARD = -1 };
    session s = {row, library, {.device = device}};
    mirrored signal = place(&s, (float[]){1, 0, 2, 0, 3, 0, 4, 0}, 8), spectrum = place(&s, NULL, 8);
    int plan = 0;
    CALL(&s, cufftPlan1d, (int *, int, int, int), &plan, 4, COMPLEX_TO_COMPLEX, 1);
    CALL(&s, cufftExecC2C, (int, void *, void *, int), plan, signal.device.data, spectrum.device.data,
         FORWARD);
    return finish(&s, &spectrum, (float[]){10, 0, -2, 2, -2, 0, -2, -2});
}

enum { DNN_F32 = 0, DNN_NCHW = 0, DNN_CROSS_CORRELATION = 1 };

typedef struct dnn_choice {
    int algorithm, status;
    float milliseconds;
    size_t workspace_bytes;
    int determinism, math, reserved[3];
} dnn_choice;

static void *square_image(session *s, int side) {
    void *image = NULL;
    CALL(s, cudnnCreateTensorDescriptor, (void **), &image);
    CALL(s, cudnnSetTensorNdDescriptor, (void *, int, int, int *, int *), image, DNN_F32, 4,
         (int[]){1, 1, side, side}, (int[]){side * side, side * side, side, 1});
    return image;
}

tg_status doctor_call_cudnn(doctor_row *row, void *library, tg_device device) {
    session s = {row, library, {.device = device}};
    mirrored x = place(&s, (float[]){1, 2, 3, 4, 5, 6, 7, 8, 9}, 9), w = place(&s, (float[]){1, 2, 3, 4}, 4),
             y = place(&s, NULL, 4);
    void *handle = NULL, *filter = NULL, *convolution = NULL;
    CALL(&s, cudnnCreate, (void **), &handle);
    void *input = square_image(&s, 3), *output = square_image(&s, 2);
    CALL(&s, cudnnCreateFilterDescriptor, (void **), &filter);
    CALL(&s, cudnnSetFilterNdDescriptor, (void *, int, int, int, int *), filter, DNN_F32, DNN_NCHW, 4,
         (int[]){1, 1, 2, 2});
    CALL(&s, cudnnCreateConvolutionDescriptor, (void **), &convolution);
    CALL(&s, cudnnSetConvolutionNdDescriptor, (void *, int, int *, int *, int *, int, int), convolution, 2,
         (int[]){0, 0}, (int[]){1, 1}, (int[]){1, 1}, DNN_CROSS_CORRELATION, DNN_F32);
    dnn_choice choice = {0};
    CALL(&s, cudnnGetConvolutionForwardAlgorithm_v7,
         (void *, void *, void *, void *, void *, int, int *, dnn_choice *), handle, input, filter,
         convolution, output, 1, &(int){0}, &choice);
    void *workspace = runner_tensor(&s.run, device, TG_BOOL, (int64_t)choice.workspace_bytes + 1, 0).data;
    CALL(&s, cudnnConvolutionForward,
         (void *, const float *, void *, void *, void *, void *, void *, int, void *, size_t, const float *,
          void *, void *),
         handle, &one, input, x.device.data, filter, w.device.data, convolution, choice.algorithm, workspace,
         choice.workspace_bytes, &zero, output, y.device.data);
    return finish(&s, &y, (float[]){37, 47, 67, 77});
}
