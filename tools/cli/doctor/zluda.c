/* Probes of ZLUDA, and of AMD's HIP runtime, on which it stands. */
#include "doctor.h"

#include "base/files.h"
#include "base/libraries/loader.h"
#include "base/sha256.h"
#include "base/system/libraries.h"

#include <stdlib.h>

enum { LARGEST_DRIVER = 1 << 30 };

/* ZLUDA's files carry no version, and it answers for CUDA's. So a build is known by its digest. */
static void probe_zluda(doctor_report *report, doctor_row *row) {
    (void)report;
    char *bytes = NULL, digest[TGI_SHA256_DIGITS + 1];
    size_t size = 0;
    DOCTOR_STAGE(row, "reading its file");
    if (tgi_read_file(row->path, LARGEST_DRIVER, &bytes, &size) != TG_OK) {
        doctor_conclude(row, DOCTOR_FAILED, "reinstall it", "%s", tg_last_error());
        return;
    }
    tgi_sha256 hash = tgi_sha256_start();
    tgi_sha256_add(&hash, bytes, size);
    tgi_sha256_finish(&hash, digest);
    free(bytes);
    tgi_write(TGI_END_OF(row->version), "build %.12s", digest);
    doctor_conclude(row, DOCTOR_PASSED, NULL,
                    "it is the driver; the build is the start of its file's SHA-256");
}

static tg_status keep_first(void *library, const char *folder, void *kept) {
    (void)folder;
    *(void **)kept = library;
    return TG_OK;
}

static void probe_hip(doctor_report *report, doctor_row *row) {
    (void)report;
    static const char *const install =
        "install AMD's HIP SDK, or ROCm on Linux, and name its folder in HIP_PATH";
    const char *const *files = TG_LINES(TGI_HIP_LIBRARY("amdhip64", 7), TGI_HIP_LIBRARY("amdhip64", 6));
    void *hip = NULL;
    DOCTOR_STAGE(row, "loading");
    /* The SDK's copy, or else the one that AMD's display driver brings. */
    if (tgi_setting("HIP_PATH"))
        tgi_library_find(&(tgi_library_search){"HIP", "HIP_PATH", files, "", keep_first, (void *)&hip});
    bool is_of_sdk = hip;
    for (const char *const *file = files; !hip && *file; file++)
        hip = tgi_open_library(*file);
    if (!hip) {
        doctor_conclude(row, DOCTOR_MISSING, install, "found no %s that loads", files[0]);
        return;
    }
    doctor_note_path(row, hip);
    int version = 0, (*get_version)(int *version);
    DOCTOR_STAGE(row, "giving its version");
    if (tgi_library_symbol(hip, "hipRuntimeGetVersion", (void *)&get_version) != TG_OK ||
        get_version(&version) != 0) {
        doctor_conclude(row, DOCTOR_FAILED, "reinstall it", "it does not tell its version");
        return;
    }
    tgi_write(TGI_END_OF(row->version), "%d.%d.%d", version / 10000000, version / 100000 % 100,
              version % 100000);
    doctor_conclude(
        row, DOCTOR_PASSED, NULL,
        is_of_sdk ? "the runtime of the SDK in HIP_PATH loads"
                  : "the runtime loads, from outside HIP_PATH, where ZLUDA on Windows looks for rocBLAS");
}

/* A driver that does not start, as ZLUDA does not without HIP, shows no GPU's name. */
static bool is_zluda(const doctor_report *report, const doctor_row *driver) {
    if (report->gpu_count > 0)
        return report->gpus[0].is_zluda;
    char *bytes = NULL;
    size_t size = 0;
    bool is_named = *driver->path && tgi_read_file(driver->path, LARGEST_DRIVER, &bytes, &size) == TG_OK &&
                    memmem(bytes, size, "[ZLUDA]", strlen("[ZLUDA]"));
    free(bytes);
    return is_named;
}

void doctor_add_zluda(doctor_report *report, const doctor_row *driver) {
    if (!is_zluda(report, driver))
        return;
    doctor_row *own = doctor_add_row(report, DOCTOR_SYSTEM, "ZLUDA", DOCTOR_NO_GPU, probe_zluda);
    memcpy(own->path, driver->path, sizeof own->path);
    doctor_add_row(report, DOCTOR_SYSTEM, "HIP", DOCTOR_NO_GPU, probe_hip);
}
