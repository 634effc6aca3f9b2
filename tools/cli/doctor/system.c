/* Probes of the driver and its GPUs, the default device and the kernel cache. */
#include "doctor.h"

#include "base/libraries/loader.h"
#include "base/system/libraries.h"
#include "base/text.h"

#include <inttypes.h>
#include <tilegym/cache.h>

#ifdef TILEGYM_HAS_CUDA
#include <cuda_runtime_api.h>

static const char *const UPDATE = "install a newer driver, or build tilegym with an older CUDA";

static bool describe_gpu(doctor_gpu *gpu, int ordinal) {
    struct cudaDeviceProp own;
    tg_target target;
    if (cudaGetDeviceProperties(&own, ordinal) != cudaSuccess ||
        tg_device_target(TG_CUDA(ordinal), &target) != TG_OK)
        return false;
    *gpu = (doctor_gpu){
        .is_supported = target.arch >= 80, .is_zluda = strstr(own.name, "[ZLUDA]"), .target = target};
    tgi_write(TGI_END_OF(gpu->name), "%s", own.name);
    tgi_write(TGI_END_OF(gpu->capability), "%d.%d", own.major, own.minor);
    return true;
}

static void list_gpus(doctor_report *report, doctor_row *row) {
    DOCTOR_STAGE(row, "listing the GPUs");
    int count = tg_gpu_count();
    while (report->gpu_count < count && report->gpu_count < DOCTOR_MAX_GPUS &&
           describe_gpu(&report->gpus[report->gpu_count], report->gpu_count))
        report->gpu_count++;
    if (report->gpu_count == 0)
        doctor_conclude(row, DOCTOR_FAILED, DOCTOR_REPORT_IT, "%s",
                        count ? tg_last_error() : tg_default_device_reason());
    else
        doctor_conclude(row, DOCTOR_PASSED, NULL, "found %d GPU%s", count, count == 1 ? "" : "s");
}

/* NVIDIA's file is named after the driver's release: libcuda.so.580.82.07. */
static void note_version(doctor_row *row, int cuda) {
    const char *name = strstr(row->path, "libcuda.so."), *release = name ? name + strlen("libcuda.so.") : "";
    if (strchr(release, '.'))
        tgi_write(TGI_END_OF(row->version), "%.32s, ", release);
    tgi_write(TGI_END_OF(row->version), "CUDA %d.%d", cuda / 1000, cuda % 1000 / 10);
}

static void start_driver(doctor_report *report, doctor_row *row, int (*start)(unsigned flags)) {
    DOCTOR_STAGE(row, "in cuInit");
    cudaError_t error = (cudaError_t)start(0); /* the driver's codes are the runtime's */
    if (error == cudaSuccess)
        list_gpus(report, row);
    else if (error == cudaErrorNoDevice)
        doctor_conclude(row, DOCTOR_MISSING,
                        "check CUDA_VISIBLE_DEVICES, and that a container is given the GPU",
                        "it finds no GPU");
    else
        doctor_conclude(row, DOCTOR_FAILED,
                        error == cudaErrorStubLibrary
                            ? "take the toolkit's stubs folder off " TGI_LOADER_VARIABLE
                            : "reboot if the driver has just been updated; else reinstall it",
                        "cuInit failed: %s (CUDA error %d)", cudaGetErrorString(error), (int)error);
}

void doctor_probe_driver(doctor_report *report, doctor_row *row) {
    tgi_write(TGI_END_OF(report->runtime), "%d.%d", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    DOCTOR_STAGE(row, "loading " TGI_DRIVER_FILE);
    void *driver = tgi_open_library(TGI_DRIVER_FILE);
    if (!driver) {
        bool is_absent;
        const char *why = tgi_library_failure(TGI_DRIVER_FILE, &is_absent);
        doctor_conclude(row, is_absent ? DOCTOR_MISSING : DOCTOR_FAILED,
                        "to use a GPU, install NVIDIA's driver, or put ZLUDA on " TGI_LOADER_VARIABLE, "%s",
                        is_absent ? "found no " TGI_DRIVER_FILE : why);
        return;
    }
    doctor_note_path(row, driver);
    int cuda = 0, (*get_version)(int *), (*start)(unsigned);
    if (tgi_library_symbol(driver, "cuDriverGetVersion", (void *)&get_version) != TG_OK ||
        tgi_library_symbol(driver, "cuInit", (void *)&start) != TG_OK) {
        doctor_conclude(row, DOCTOR_FAILED, "reinstall it", "%s", tg_last_error());
        return;
    }
    DOCTOR_STAGE(row, "giving its version");
    if (get_version(&cuda) == 0)
        note_version(row, cuda);
    if (cuda > 0 && cuda / 1000 < CUDART_VERSION / 1000)
        doctor_conclude(row, DOCTOR_FAILED, UPDATE, "too old: this build needs CUDA %d.0 or later",
                        CUDART_VERSION / 1000);
    else
        start_driver(report, row, start);
}
#else
void doctor_probe_driver(doctor_report *report, doctor_row *row) {
    (void)report;
    doctor_conclude(row, DOCTOR_UNTESTED, "to use a GPU, build again with -DTILEGYM_CUDA=ON",
                    "this build has no CUDA");
}
#endif

void doctor_probe_device(doctor_report *report, doctor_row *row) {
    (void)report;
    DOCTOR_STAGE(row, "choosing it");
    tg_device device = tg_default_device();
    if (tg_device_target(device, &(tg_target){0}) == TG_OK)
        doctor_conclude(row, DOCTOR_PASSED, NULL, "%s: %s", tg_device_name(device),
                        tg_default_device_reason());
    else
        doctor_conclude(row, DOCTOR_FAILED, "correct or unset TILEGYM_DEVICE", "%s",
                        tg_default_device_reason());
}

void doctor_probe_cache(doctor_report *report, doctor_row *row) {
    (void)report;
    tg_cache_summary cache;
    DOCTOR_STAGE(row, "reading its folder");
    if (tg_cache_summarise(&cache) != TG_OK) {
        doctor_conclude(row, DOCTOR_FAILED, "mend that, or set TILEGYM_CACHE_DIR to another folder", "%s",
                        tg_last_error());
        return;
    }
    tgi_write(TGI_END_OF(row->path), "%s", cache.folder);
    doctor_conclude(row, DOCTOR_PASSED, NULL, "holds %" PRIu64 " kernels%s", cache.entries,
                    cache.writable ? "" : "; it is read-only, so others are compiled in every run");
}
