/* The report as text, and as JSON. */
#include "doctor.h"

#include "base/system/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const status_names[] = {"untested", "passed", "failed", "missing"};
static const char *const kind_names[] = {"system", "library", "backend", "workload"};

size_t doctor_count(const doctor_report *report, doctor_status status) {
    size_t count = 0;
    for (size_t i = 0; i < report->row_count; i++)
        count += report->rows[i].status == status;
    return count;
}

/* ---- Text ---- */

enum { INDENT = 31 };

static void print_lines(const char *text) {
    for (; *text; text++)
        printf("%c%*s", *text, *text == '\n' ? INDENT : 0, "");
    putchar('\n');
}

static void print_row(const doctor_row *row) {
    char title[96];
    snprintf(title, sizeof title, "%s%s", row->kind == DOCTOR_BACKEND ? "backend " : "", row->name);
    printf("  %-9s %-18s %s%s", row->status == DOCTOR_FAILED ? "FAILED" : status_names[row->status], title,
           row->version, *row->version ? ": " : "");
    print_lines(row->detail);
    if (*row->path)
        printf("%*s%s\n", INDENT, "", row->path);
    if (*row->remedy)
        printf("%*sremedy: %s\n", INDENT, "", row->remedy);
}

static void print_heading(const doctor_report *report, const doctor_row *row) {
    if (row->kind == DOCTOR_WORKLOAD) {
        puts("\nWorkload");
    } else if (row->probe == doctor_probe_kernel && row->gpu == DOCTOR_NO_GPU) {
        puts("\nNo usable GPU");
    } else if (row->probe == doctor_probe_kernel) {
        const doctor_gpu *gpu = &report->gpus[row->gpu];
        printf("\ncuda:%d  %s, compute capability %s%s\n", row->gpu, gpu->name, gpu->capability,
               gpu->target.portable ? ", in the portable mode" : "");
        printf("  %-9s %-18s ", "gets", *gpu->backend ? gpu->backend : "nothing");
        print_lines(gpu->why);
    }
}

void doctor_print(const doctor_report *report) {
    printf("tilegym %s%s%s\n", tg_version(), *report->runtime ? ", with the CUDA runtime " : "",
           report->runtime);
    for (const doctor_row *row = report->rows; row < report->rows + report->row_count; row++) {
        print_heading(report, row);
        print_row(row);
    }
    printf("\n%zu passed, %zu failed, %zu missing, %zu untested\n", doctor_count(report, DOCTOR_PASSED),
           doctor_count(report, DOCTOR_FAILED), doctor_count(report, DOCTOR_MISSING),
           doctor_count(report, DOCTOR_UNTESTED));
}

/* ---- JSON ---- */

static void add_text(cJSON *object, const char *key, const char *text) {
    cJSON_AddItemToObject(object, key, *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

/* As ASCII: a library may print anything, and JSON must be valid UTF-8. */
static void add_lines(cJSON *object, const char *key, const char *text) {
    cJSON *lines = cJSON_AddArrayToObject(object, key);
    while (*(text += strspn(text, "\n"))) {
        char line[sizeof((doctor_row *)0)->log], *end = line;
        for (; *text && *text != '\n'; text++)
            *end++ = (unsigned char)*text < 128 ? *text : '?';
        *end = '\0';
        cJSON_AddItemToArray(lines, cJSON_CreateString(line));
    }
}

static cJSON *row_json(const doctor_row *row, bool bundle) {
    cJSON *object = cJSON_CreateObject();
    add_text(object, "name", row->name);
    add_text(object, "kind", kind_names[row->kind]);
    cJSON_AddItemToObject(object, "gpu",
                          row->gpu == DOCTOR_NO_GPU ? cJSON_CreateNull() : cJSON_CreateNumber(row->gpu));
    add_text(object, "status", status_names[row->status]);
    add_text(object, "version", row->version);
    add_text(object, "path", row->path);
    add_text(object, "detail", row->detail);
    add_text(object, "remedy", row->remedy);
    cJSON_AddNumberToObject(object, "seconds", round(row->seconds * 100) / 100);
    add_lines(object, "loaded", row->loaded);
    if (bundle)
        add_lines(object, "log", row->log);
    return object;
}

/* Only these variables are ever copied, and the host's name is not. */
static void add_machine(cJSON *document) {
    tgi_system_name system = tgi_name_system();
    char text[sizeof system];
    snprintf(text, sizeof text, "%s %s %s", system.system, system.release, system.machine);
    add_text(document, "system", text);
    cJSON *environment = cJSON_AddObjectToObject(document, "environment");
    const char *const *name =
        TG_LINES("TILEGYM_BACKEND", "TILEGYM_DEVICE", "TILEGYM_PLUGINS", "TILEGYM_CACHE_DIR",
                 "TILEGYM_CUDA_PORTABLE", "TILEGYM_EARLY_LAUNCH", "TILEGYM_NVRTC_PATH", "TILEGYM_CUTILE_PATH",
                 "TILEGYM_CUBLAS_PATH", "TILEGYM_CUSPARSE_PATH", "TILEGYM_CUFFT_PATH", "TILEGYM_CUDNN_PATH",
                 "CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES", "HIP_PATH", "HIP_VISIBLE_DEVICES",
                 "LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", "OMP_NUM_THREADS");
    for (const char *value; *name; name++)
        if ((value = getenv(*name)))
            cJSON_AddStringToObject(environment, *name, value);
}

cJSON *doctor_json(const doctor_report *report, bool bundle) {
    cJSON *document = cJSON_CreateObject();
    add_text(document, "format", "tilegym-doctor");
    cJSON_AddNumberToObject(document, "version", 1);
    add_text(document, "tilegym", tg_version());
    add_text(document, "cuda_runtime", report->runtime);
    if (bundle)
        add_machine(document);
    cJSON *gpus = cJSON_AddArrayToObject(document, "gpus"),
          *probes = cJSON_AddArrayToObject(document, "probes");
    for (const doctor_gpu *gpu = report->gpus; gpu < report->gpus + report->gpu_count; gpu++) {
        cJSON *object = cJSON_CreateObject();
        add_text(object, "name", gpu->name);
        add_text(object, "compute_capability", gpu->capability);
        cJSON_AddBoolToObject(object, "portable", gpu->target.portable);
        add_text(object, "backend", gpu->backend);
        add_text(object, "why", gpu->why);
        cJSON_AddItemToArray(gpus, object);
    }
    for (const doctor_row *row = report->rows; row < report->rows + report->row_count; row++) {
        if (row->kind == DOCTOR_WORKLOAD)
            cJSON_AddItemToObject(document, "workload", row_json(row, bundle));
        else
            cJSON_AddItemToArray(probes, row_json(row, bundle));
    }
    return document;
}
