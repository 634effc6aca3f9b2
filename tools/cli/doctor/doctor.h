/* The doctor's report is a list of rows. Each is filled in by a probe, in a process of its own. */
#ifndef TILEGYM_CLI_DOCTOR_H
#define TILEGYM_CLI_DOCTOR_H

#include "harness/run/place.h"

#include <cJSON.h>
#include <limits.h>
#include <stdio.h>
#include <tilegym/inspect.h>

enum { DOCTOR_MAX_GPUS = 16, DOCTOR_MAX_ROWS = 512, DOCTOR_NO_GPU = -1 };

typedef enum doctor_status {
    DOCTOR_UNTESTED, /* nothing is known */
    DOCTOR_PASSED,
    DOCTOR_FAILED,  /* it is there, and does not work */
    DOCTOR_MISSING, /* it is not there, or something that it needs is not */
    DOCTOR_STATUSES,
} doctor_status;

typedef enum doctor_kind { DOCTOR_SYSTEM, DOCTOR_LIBRARY, DOCTOR_BACKEND, DOCTOR_WORKLOAD } doctor_kind;

typedef struct doctor_row doctor_row;
typedef struct doctor_report doctor_report;

struct doctor_row {
    doctor_kind kind;
    char name[64];
    int gpu; /* an ordinal, or DOCTOR_NO_GPU */
    void (*probe)(doctor_report *report, doctor_row *row);
    const void *subject; /* for the probe: one of this program's constants */
    tgh_place backend;

    doctor_status status;
    char stage[128]; /* what the probe is doing, in case that is its end */
    char version[64], path[PATH_MAX];
    char detail[2048], remedy[256];
    char loaded[8192]; /* the paths of the GPU libraries in its process, a line each */
    char log[8192];    /* the end of what it printed */
    double seconds;
};

typedef struct doctor_gpu {
    char name[256], capability[16];
    bool is_supported, is_zluda;
    tg_target target;
    char backend[64], why[512]; /* what large products get */
} doctor_gpu;

/* It lies in memory that the probes share with the command. */
struct doctor_report {
    char runtime[16]; /* empty in a build without CUDA */
    int gpu_count;    /* 0 unless the driver has passed */
    doctor_gpu gpus[DOCTOR_MAX_GPUS];
    size_t row_count;
    doctor_row rows[DOCTOR_MAX_ROWS];
};

/* ---- examine.c ---- */

/* `seconds` limits each probe; with 0, they share a limit of 14 s. */
tg_status doctor_examine(doctor_report *report, unsigned seconds, bool with_workload);

/* ---- row.c ---- */

doctor_row *doctor_add_row(doctor_report *report, doctor_kind kind, const char *name, int gpu,
                           void (*probe)(doctor_report *, doctor_row *));

/* For probes. The remedy is a string, or NULL. */
void doctor_conclude(doctor_row *row, doctor_status status, const char *remedy, const char *format, ...)
    TG_PRINTF(4, 5);
#define DOCTOR_STAGE(row, ...) snprintf((row)->stage, sizeof(row)->stage, __VA_ARGS__)
void doctor_note_path(doctor_row *row, void *library);
extern const char *const DOCTOR_REPORT_IT;

/* ---- The probes ---- */

void doctor_probe_driver(doctor_report *report, doctor_row *row);
void doctor_probe_device(doctor_report *report, doctor_row *row);
void doctor_probe_cache(doctor_report *report, doctor_row *row);
void doctor_probe_kernel(doctor_report *report, doctor_row *row);
void doctor_probe_workload(doctor_report *report, doctor_row *row);
/* The rows of ZLUDA and of AMD's HIP, if that is what the driver's row has found. */
void doctor_add_zluda(doctor_report *report, const doctor_row *driver);
void doctor_add_libraries(doctor_report *report, int gpu);
/* Those that run on the host, or those that run on this GPU. */
void doctor_add_backends(doctor_report *report, bool on_host, int gpu);

/* Multiplies two matrices on the backend, and checks every element. */
tg_status doctor_multiply(const char *backend, tg_device device);

/* ---- choice.c ---- */

/* Fills in the GPU's `backend` and `why`, once its rows are there. */
void doctor_explain_choice(doctor_report *report, int ordinal);

/* ---- print.c ---- */

size_t doctor_count(const doctor_report *report, doctor_status status);
void doctor_print(const doctor_report *report);
/* A bundle has logs and settings too. */
cJSON *doctor_json(const doctor_report *report, bool bundle);

/* ---- lock.c ---- */

cJSON *doctor_lock(const doctor_report *report);
tg_status doctor_read_lock(const char *path, cJSON **lock);
/* A list of {name, locked, found}. */
cJSON *doctor_drift(const cJSON *locked, const cJSON *found);
void doctor_print_drift(const cJSON *drift, const char *path);

#endif
