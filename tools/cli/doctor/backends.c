/* Probes that go through tg_dispatch: a first kernel, and a product or a decoding step on each backend. */
#include "doctor.h"

#include "harness/run/trial.h"
#include "runner.h"

#include <math.h>
#include <string.h>

/* With elements of -1, 0 and 1, every result is exact in bf16. */
enum { SIDE = 128, MAX_BACKENDS = 20 };

static int element(int matrix, int row, int col) {
    return (row * row + (5 + matrix) * col + row * col / 7) % 3 - 1;
}

static int sum_at(int row, int col) { return element(0, row, col) + element(1, row, col); }

static int product_at(int row, int col) {
    int total = 0;
    for (int k = 0; k < SIDE; k++)
        total += element(0, row, k) * element(1, k, col);
    return total;
}

static mirrored test_matrix(runner *r, tg_dtype dtype, int matrix) {
    mirrored made = runner_mirrored(r, dtype, SIDE, SIDE);
    for (int i = 0; r->status == TG_OK && i < SIDE * SIDE; i++)
        tg_set(&made.host, i, element(matrix, i / SIDE, i % SIDE));
    upload(r, &made);
    return made;
}

static tg_status run_and_check(const char *op, const char *backend, tg_device device, tg_dtype dtype,
                               int (*expected)(int row, int col)) {
    runner r = {.device = device};
    mirrored out = runner_mirrored(&r, dtype, SIDE, SIDE), a = test_matrix(&r, dtype, 0),
             b = test_matrix(&r, dtype, 1);
    RUN(&r, op, .in = {&a.device, &b.device}, .out = {&out.device}, .backend = backend);
    download(&r, &out);
    for (int i = 0; r.status == TG_OK && i < SIDE * SIDE; i++)
        if (tg_get(&out.host, i) != expected(i / SIDE, i % SIDE))
            runner_note(&r,
                        tg_fail(TG_ERR_RUNTIME, "%s gave a wrong answer: element [%d, %d] is %g, not %d", op,
                                i / SIDE, i % SIDE, tg_get(&out.host, i), expected(i / SIDE, i % SIDE)));
    runner_release(&r);
    return tgh_keep_only_reason(runner_verdict(&r), backend);
}

tg_status doctor_multiply(const char *backend, tg_device device) {
    return run_and_check("matmul", backend, device, TG_BF16, product_at);
}

/* One head, as [1, 1, rows, SIDE]. */
static tg_tensor as_head(const mirrored *matrix, int64_t rows) {
    return tg_view(matrix->device.data, TG_BF16, matrix->device.device, 4, (int64_t[]){1, 1, rows, SIDE});
}

/* A query of zeros weighs all keys alike, so its result is the mean of the values. */
static tg_status decode(const char *backend, tg_device device) {
    runner r = {.device = device};
    mirrored query = runner_mirrored(&r, TG_BF16, 1, SIDE), out = runner_mirrored(&r, TG_BF16, 1, SIDE);
    mirrored cache = test_matrix(&r, TG_BF16, 0);
    for (int col = 0; r.status == TG_OK && col < SIDE; col++)
        tg_set(&query.host, col, 0);
    upload(&r, &query);
    tg_tensor q = as_head(&query, 1), kv = as_head(&cache, SIDE), o = as_head(&out, 1);
    RUN(&r, "fmha_decode", .in = {&q, &kv, &kv}, .out = {&o}, .backend = backend);
    download(&r, &out);
    for (int col = 0; r.status == TG_OK && col < SIDE; col++) {
        int sum = 0;
        for (int row = 0; row < SIDE; row++)
            sum += element(0, row, col);
        if (round(tg_get(&out.host, col) * SIDE) != sum)
            runner_note(&r,
                        tg_fail(TG_ERR_RUNTIME, "fmha_decode gave a wrong answer: element %d is %g, not %g",
                                col, tg_get(&out.host, col), (double)sum / SIDE));
    }
    runner_release(&r);
    return tgh_keep_only_reason(runner_verdict(&r), backend);
}

/* A backend is tried on the first of these ops that it has. */
static const struct {
    const char *op, *done;
    tg_status (*run)(const char *backend, tg_device device);
} probes[] = {{"matmul", "usable: verified a bf16 product", doctor_multiply},
              {"fmha_decode", "usable: verified a bf16 decoding step", decode}};
enum { PROBES = sizeof probes / sizeof *probes };

static const char *remedy_for(const doctor_gpu *gpu, const char *backend) {
    if (!gpu->is_supported)
        return "use a GPU of compute capability 8.0 or more";
    if (strcmp(backend, "cuda") == 0)
        return "install NVRTC, or set TILEGYM_NVRTC_PATH";
    if (strcmp(backend, "cublas") == 0)
        return "for the benchmarks' baseline, install cuBLAS, or set TILEGYM_CUBLAS_PATH";
    if (strcmp(backend, "cutile") == 0 && !gpu->target.portable)
        return "to try CUDA Tile, install its compilers, and set TILEGYM_CUTILE_PATH (docs/cutile.md)";
    return "none is needed while `cuda` works: it takes the same calls";
}

static void conclude(const doctor_report *report, doctor_row *row, const char *backend, tg_status status,
                     const char *done) {
    if (status == TG_OK) {
        doctor_conclude(row, DOCTOR_PASSED, NULL, "%s", done);
    } else if (status == TG_ERR_NOT_FOUND) {
        doctor_conclude(row, DOCTOR_UNTESTED, "build with all ops", "%s", tg_last_error());
    } else if (status == TG_ERR_UNSUPPORTED && row->gpu != DOCTOR_NO_GPU) {
        const doctor_gpu *gpu = &report->gpus[row->gpu];
        bool is_needed = gpu->is_supported && strcmp(backend, "cuda") == 0;
        doctor_conclude(row, is_needed ? DOCTOR_FAILED : DOCTOR_MISSING, remedy_for(gpu, backend), "%s",
                        tg_last_error());
    } else {
        doctor_conclude(row, DOCTOR_FAILED,
                        status == TG_ERR_OUT_OF_MEMORY ? "free some of the device's memory"
                                                       : DOCTOR_REPORT_IT,
                        "%s", tg_last_error());
    }
}

static bool has_gpu(doctor_row *row) {
    if (row->gpu == DOCTOR_NO_GPU)
        doctor_conclude(row, DOCTOR_UNTESTED, "see the driver's row", "there is no usable GPU");
    return row->gpu != DOCTOR_NO_GPU;
}

void doctor_probe_kernel(doctor_report *report, doctor_row *row) {
    DOCTOR_STAGE(row, "compiling and running an addition");
    if (has_gpu(row))
        conclude(report, row, "cuda", run_and_check("add", "cuda", TG_CUDA(row->gpu), TG_F32, sum_at),
                 "compiled, launched and verified an addition");
}

static void probe_backend(doctor_report *report, doctor_row *row) {
    const tg_impl *impl = tgh_impl_in(row->backend);
    DOCTOR_STAGE(row, "compiling and running a call");
    if (!tgh_runs_on_host(impl) && !has_gpu(row))
        return;
    for (int i = 0; i < PROBES; i++)
        if (strcmp(impl->op, probes[i].op) == 0) {
            tg_device device = tgh_runs_on_host(impl) ? TG_HOST : TG_CUDA(row->gpu);
            conclude(report, row, impl->backend, probes[i].run(impl->backend, device), probes[i].done);
            return;
        }
    doctor_conclude(row, DOCTOR_UNTESTED, "run `tilegym check --backend` with its name",
                    "it has no matmul or fmha_decode, which are what the doctor tries");
}

static void add_backends_of(const tg_op *op, doctor_report *report, size_t first, bool on_host, int gpu) {
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(op, i)) && report->row_count < first + MAX_BACKENDS; i++) {
        bool is_wanted = tgh_runs_on_host(impl) == on_host;
        for (size_t row = first; row < report->row_count; row++)
            is_wanted &= strcmp(report->rows[row].name, impl->backend) != 0;
        if (is_wanted)
            doctor_add_row(report, DOCTOR_BACKEND, impl->backend, gpu, probe_backend)->backend =
                tgh_place_of(impl);
    }
}

void doctor_add_backends(doctor_report *report, bool on_host, int gpu) {
    size_t first = report->row_count;
    const tg_op *op;
    for (int i = 0; i < PROBES; i++)
        if (tg_op_find(probes[i].op, &op) == TG_OK)
            add_backends_of(op, report, first, on_host, gpu);
    for (size_t i = 0; (op = tg_op_at(i)); i++)
        add_backends_of(op, report, first, on_host, gpu);
}
