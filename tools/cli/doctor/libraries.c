/* Probes of NVIDIA's libraries: find a copy as libtilegym would, ask its version, and put it to work. */
#include "calls.h"

#include "base/files.h"
#include "base/libraries/loader.h"
#include "base/libraries/nvrtc_copies.h"
#include "base/text.h"

#include <stdlib.h>

#ifdef TILEGYM_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

typedef struct library {
    const char *title, *variable, *wheel;
    const char *files[4];
    const char *get_property; /* NULL for NVRTC, which has another way */
    int oldest;               /* the major version */
    tg_status (*call)(doctor_row *row, void *library, tg_device device);
    const char *work;
} library;

static tg_status call_nvrtc(doctor_row *row, void *copy, tg_device device) {
    (void)copy;
    DOCTOR_STAGE(row, "compiling");
    tg_tensor x = tg_view(NULL, TG_F32, device, 1, (int64_t[]){8});
    tg_call call = {.in = {&x, &x}, .out = {&x}, .backend = "cuda"};
    tg_target target;
    tg_plan *plan = NULL;
    tg_status status = tg_describe_target("sm_80", &target);
    if (status == TG_OK)
        status = tg_plan_describe("add", &call, &target, &plan);
    if (status == TG_OK)
        status = tg_plan_compile(plan, 0, &(tg_kernel_report){0});
    tg_plan_destroy(plan);
    return status;
}

static tg_status call_cublas_lt(doctor_row *row, void *copy, tg_device device) {
    (void)copy; /* the backend finds the same one */
    DOCTOR_STAGE(row, "in cublasLtMatmul");
    return doctor_multiply("cublas", device);
}

static const library libraries[] = {
    {"NVRTC",
     "TILEGYM_NVRTC_PATH",
     "cuda_nvrtc",
     {TGI_NVRTC_FILES, TGI_OLD_NVRTC_FILE},
     NULL,
     12,
     call_nvrtc,
     "compiled a kernel"},
    {"cuBLAS",
     "TILEGYM_CUBLAS_PATH",
     "cublas",
     {TGI_CUDA_LIBRARY("cublas", 13), TGI_CUDA_LIBRARY("cublas", 12), TGI_CUDA_LIBRARY("cublas", 11)},
     "cublasGetProperty",
     12,
     doctor_call_cublas,
     "verified a product"},
    {"cuBLASLt",
     "TILEGYM_CUBLAS_PATH",
     "cublas",
     {TGI_CUDA_LIBRARY("cublasLt", 13), TGI_CUDA_LIBRARY("cublasLt", 12), TGI_CUDA_LIBRARY("cublasLt", 11)},
     "cublasLtGetProperty",
     12,
     call_cublas_lt,
     "verified a bf16 product"},
    {"cuSPARSE",
     "TILEGYM_CUSPARSE_PATH",
     "cusparse",
     {TGI_CUDA_LIBRARY("cusparse", 12), TGI_CUDA_LIBRARY("cusparse", 11)},
     "cusparseGetProperty",
     12,
     doctor_call_cusparse,
     "verified a sparse product"},
    {"cuFFT",
     "TILEGYM_CUFFT_PATH",
     "cufft",
     {TGI_CUDA_LIBRARY("cufft", 12), TGI_CUDA_LIBRARY("cufft", 11), TGI_CUDA_LIBRARY("cufft", 10)},
     "cufftGetProperty",
     11,
     doctor_call_cufft,
     "verified a Fourier transform"},
    {"cuDNN",
     "TILEGYM_CUDNN_PATH",
     "cudnn",
     {TGI_CUDA_LIBRARY("cudnn", 9), TGI_CUDA_LIBRARY("cudnn", 8), TGI_CUDA_LIBRARY("cudnn", 7)},
     "cudnnGetProperty",
     8,
     doctor_call_cudnn,
     "verified a convolution"},
};

typedef struct search {
    doctor_row *row;
    void *copy;
    bool found_old;
} search;

/* False if it does not say, as ZLUDA's libraries do not. */
static bool read_version(const library *wanted, void *copy, int parts[3]) {
    int (*get_property)(int which, int *value), (*get_version)(int *major, int *minor);
    if (!wanted->get_property)
        return tgi_library_symbol(copy, "nvrtcVersion", (void *)&get_version) == TG_OK &&
               get_version(&parts[0], &parts[1]) == 0;
    bool known = tgi_library_symbol(copy, wanted->get_property, (void *)&get_property) == TG_OK;
    for (int which = 0; known && which < 3; which++)
        known = get_property(which, &parts[which]) == 0;
    return known;
}

static tg_status consider(void *copy, const char *folder, void *context) {
    (void)folder;
    search *looking = context;
    doctor_row *row = looking->row;
    const library *wanted = row->subject;
    int parts[3] = {0};
    doctor_note_path(row, copy);
    DOCTOR_STAGE(row, "giving its version");
    bool known = read_version(wanted, copy, parts);
    snprintf(row->version, sizeof row->version,
             !known                 ? "unknown"
             : wanted->get_property ? "%d.%d.%d"
                                    : "%d.%d",
             parts[0], parts[1], parts[2]);
    DOCTOR_STAGE(row, "loading");
    looking->copy = copy;
    looking->found_old = known && parts[0] < wanted->oldest;
    return looking->found_old ? tg_fail(TG_ERR_UNSUPPORTED, "version %s is too old", row->version) : TG_OK;
}

/* A copy may be there and yet not load, for instance because it lacks a library of its own. */
static void conclude_not_found(doctor_row *row, const search *looking) {
    const library *wanted = row->subject;
    char remedy[sizeof row->remedy] = "";
    tgi_write(TGI_END_OF(remedy), "%sinstall %s %d or later, or name its folder in %s",
              wanted->get_property ? "tilegym runs without it; to test it, " : "", wanted->title,
              wanted->oldest, wanted->variable);
    if (looking->found_old)
        doctor_conclude(row, DOCTOR_FAILED, remedy, "too old: version %d or later is needed", wanted->oldest);
    else
        doctor_conclude(row, strstr(tg_last_error(), ": found no ") ? DOCTOR_MISSING : DOCTOR_FAILED, remedy,
                        "%s", tg_last_error());
}

static tg_status make_current(doctor_row *row) {
    DOCTOR_STAGE(row, "starting the GPU");
#ifdef TILEGYM_HAS_CUDA
    cudaError_t error = cudaSetDevice(row->gpu);
    if (error != cudaSuccess)
        return tg_fail(TG_ERR_RUNTIME, "could not start the GPU: %s", cudaGetErrorString(error));
#endif
    return TG_OK;
}

/* The variable that cuBLAS shares with cuBLASLt may name the latter's file. */
static void look_beside_cublas_lt(const char *variable) {
    char path[PATH_MAX];
    const char *chosen = tgi_setting(variable);
    if (chosen && strstr(tgi_last_part(chosen), "cublasLt") && tgi_real_path(chosen, path) &&
        tgi_path_up(path))
        setenv(variable, path, 1);
}

/* Of several copies, the one that libtilegym compiles with. Says whether that makes slow products. */
static bool look_at_chosen_nvrtc(const char *variable) {
    tgi_nvrtc chosen;
    return tgi_nvrtc_choose(&chosen) == TG_OK && setenv(variable, chosen.path, 1) == 0 &&
           TGI_RELEASE(chosen.major, chosen.minor) < TGI_GOOD_NVRTC;
}

static void probe_library(doctor_report *report, doctor_row *row) {
    const library *wanted = row->subject;
    search looking = {.row = row};
    if (wanted->call == doctor_call_cublas)
        look_beside_cublas_lt(wanted->variable);
    DOCTOR_STAGE(row, "loading");
    bool is_slow = wanted->call == call_nvrtc && look_at_chosen_nvrtc(wanted->variable);
    if (tgi_library_find(&(tgi_library_search){wanted->title, wanted->variable, wanted->files, wanted->wheel,
                                               consider, &looking}) != TG_OK) {
        conclude_not_found(row, &looking);
        return;
    }
    bool needs_gpu = wanted->call != call_nvrtc;
    if (needs_gpu && (row->gpu == DOCTOR_NO_GPU || !report->gpus[row->gpu].is_supported)) {
        doctor_conclude(row, DOCTOR_UNTESTED, NULL, "it loads, but there is no usable GPU to call it on");
        return;
    }
    tg_status status = needs_gpu ? make_current(row) : TG_OK;
    if (status == TG_OK)
        status = wanted->call(row, looking.copy, TG_CUDA(needs_gpu ? row->gpu : 0));
    if (status == TG_OK)
        doctor_conclude(row, DOCTOR_PASSED, NULL, "%s%s", wanted->work,
                        is_slow ? "; on sm_90, products need NVRTC 12.9 or later for full speed" : "");
    else if (status == TG_ERR_NOT_FOUND)
        doctor_conclude(row, DOCTOR_UNTESTED, "build with all ops", "%s", tg_last_error());
    else
        doctor_conclude(row, DOCTOR_FAILED, "install a copy that suits this driver and GPU", "%s",
                        tg_last_error());
}

void doctor_add_libraries(doctor_report *report, int gpu) {
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        doctor_add_row(report, DOCTOR_LIBRARY, libraries[i].title, gpu, probe_library)->subject =
            &libraries[i];
}
