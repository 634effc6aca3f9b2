/* Runs the probes: the driver's alone, then all the others at once, then the workload. */
#include "base/clock.h"
#include "base/system/libraries.h"
#include "doctor.h"

#include "base/files.h"
#include "base/text.h"
#include "harness/pool/pool.h"

#include <stdlib.h>
#include <unistd.h>

enum { ALL_SECONDS = 14, DRIVER_SECONDS = 10, WORKLOAD_SECONDS = 900 };

/* ---- One round of probes ---- */

typedef struct probe_round {
    doctor_report *report;
    char scratch[PATH_MAX]; /* a folder for the logs, and for a kernel cache that starts empty */
    size_t first;
    double start;
} probe_round;

static int open_log(const probe_round *round, size_t job, bool is_new) {
    char path[PATH_MAX];
    tgi_format(path, sizeof path, "%s/%zu.log", round->scratch, round->first + job);
    return is_new ? tgi_create_file(NULL, path, 0600) : tgi_open_to_read(NULL, path);
}

static void note_loaded(const char *file, void *context) {
    doctor_row *row = context;
    const char *name = tgi_last_part(file);
    char path[PATH_MAX];
    if (strncmp(name, "lib", strlen("lib")) == 0)
        name += strlen("lib");
    for (const char *const *start = TG_LINES("cu", "nv", "zluda", "amd", "hip", "roc"); *start; start++)
        if (strncmp(name, *start, strlen(*start)) == 0 && tgi_real_path(file, path))
            tgi_write(TGI_END_OF(row->loaded), "%s\n", path);
}

static bool run_probe(void *context, size_t job) {
    const probe_round *round = context;
    doctor_row *row = &round->report->rows[round->first + job];
    int log = open_log(round, job, true);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    setenv("TILEGYM_LOG", "1", 1);
    if (row->probe != doctor_probe_cache)
        setenv("TILEGYM_CACHE_DIR", round->scratch, 1);
    DOCTOR_STAGE(row, "starting");
    row->probe(round->report, row);
    tgi_each_loaded_library(note_loaded, row);
    row->seconds = tgi_seconds() - round->start;
    return false; /* the next probe gets a fresh process */
}

static void probe_lost(void *context, size_t job, const char *how) {
    const probe_round *round = context;
    doctor_row *row = &round->report->rows[round->first + job];
    const char *remedy =
        row->kind == DOCTOR_LIBRARY || row->probe == doctor_probe_driver
            ? "reinstall it; if that does not help, report it with `tilegym doctor --bundle FILE`"
            : DOCTOR_REPORT_IT;
    if (strstr(how, "did not finish"))
        remedy = "on a slow or busy machine, raise --timeout; else it hangs, and `tilegym doctor --bundle "
                 "FILE` has its log";
    doctor_conclude(row, DOCTOR_FAILED, remedy, "%s while %s", how, row->stage);
    row->seconds = tgi_seconds() - round->start;
}

static void collect_log(const probe_round *round, size_t job) {
    doctor_row *row = &round->report->rows[round->first + job];
    int log = open_log(round, job, false);
    if (log < 0)
        return;
    off_t room = sizeof row->log - 1, size = lseek(log, 0, SEEK_END);
    lseek(log, size > room ? size - room : 0, SEEK_SET);
    ssize_t count = read(log, row->log, (size_t)room);
    row->log[count > 0 ? count : 0] = '\0';
    close(log);
}

/* Of the rows that have been added since the last round. */
static tg_status run_round(probe_round *round, unsigned seconds) {
    size_t jobs = round->report->row_count - round->first;
    round->start = tgi_seconds();
    tg_status status = tgh_pool_run(&(tgh_pool){.jobs = jobs,
                                                .workers = (int)jobs,
                                                .seconds = seconds,
                                                .context = round,
                                                .run = run_probe,
                                                .lost = probe_lost});
    for (size_t job = 0; job < jobs; job++)
        collect_log(round, job);
    round->first += jobs;
    return status;
}

/* ---- All of them ---- */

static void add_gpu(doctor_report *report, int gpu) {
    doctor_add_row(report, DOCTOR_SYSTEM, "kernel", gpu, doctor_probe_kernel);
    doctor_add_libraries(report, gpu);
    doctor_add_backends(report, false, gpu);
}

static tg_status run_rounds(probe_round *round, unsigned seconds, bool with_workload) {
    doctor_report *report = round->report;
    const doctor_row *driver =
        doctor_add_row(report, DOCTOR_SYSTEM, "driver", DOCTOR_NO_GPU, doctor_probe_driver);
    tg_status status = run_round(round, seconds ? seconds : DRIVER_SECONDS);
    if (status != TG_OK)
        return status;

    doctor_add_zluda(report, driver);
    if (driver->status != DOCTOR_FAILED) /* else choosing one would only meet that fault again */
        doctor_add_row(report, DOCTOR_SYSTEM, "default device", DOCTOR_NO_GPU, doctor_probe_device);
    doctor_add_row(report, DOCTOR_SYSTEM, "cache", DOCTOR_NO_GPU, doctor_probe_cache);
    doctor_add_backends(report, true, DOCTOR_NO_GPU);
    if (driver->status != DOCTOR_PASSED) {
        report->gpu_count = 0;
        add_gpu(report, DOCTOR_NO_GPU);
    }
    for (int gpu = 0; gpu < report->gpu_count; gpu++)
        add_gpu(report, gpu);
    unsigned spent = driver->seconds < DRIVER_SECONDS ? (unsigned)(driver->seconds + 0.5) : DRIVER_SECONDS;
    status = run_round(round, seconds ? seconds : ALL_SECONDS - spent);
    if (status != TG_OK || !with_workload)
        return status;

    doctor_add_row(report, DOCTOR_WORKLOAD, "ppo", DOCTOR_NO_GPU, doctor_probe_workload);
    return run_round(round, seconds > WORKLOAD_SECONDS ? seconds : WORKLOAD_SECONDS);
}

tg_status doctor_examine(doctor_report *report, unsigned seconds, bool with_workload) {
    probe_round *round = tgh_share(sizeof *round);
    if (!round)
        return TG_ERR_OUT_OF_MEMORY;
    round->report = report;
    tg_status status = tgi_make_temporary_folder(round->scratch);
    if (status == TG_OK) {
        status = run_rounds(round, seconds, with_workload);
        tgi_remove_folder(round->scratch);
    }
    tgh_unshare(round, sizeof *round);
    for (int gpu = 0; gpu < report->gpu_count; gpu++)
        doctor_explain_choice(report, gpu);
    return status;
}
