#include "runner.h"
#include "tilegym_commit.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/cache.h>

typedef struct library_query {
    const char *stem; /* "libcuda.so." */
    char version[64];
} library_query;

/* NVIDIA's libraries have their full version in the name of the file that their soname links to. */
static int note_version(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    library_query *query = context;
    char path[PATH_MAX];
    const char *stem = realpath(library->dlpi_name, path) ? strstr(path, query->stem) : NULL;
    if (stem)
        strncat(query->version, stem + strlen(query->stem), sizeof query->version - 1);
    return stem != NULL;
}

static void add_loaded_version(cJSON *context, const char *key, const char *stem) {
    library_query query = {.stem = stem};
    if (dl_iterate_phdr(note_version, &query))
        cJSON_AddStringToObject(context, key, query.version);
}

/* The cache knows what compiled each kernel, even on a machine that has no compiler. */
static void add_compilers(cJSON *context, const bench_suite *suite) {
    for (size_t i = 0; i < suite->entry_count; i++) {
        const tg_plan *plan = suite->entries[i]->plan;
        tg_kernel_report kernel = {0};
        tg_cache_entry cached;
        if (!plan || tg_plan_step_count(plan) == 0 || tg_plan_kernel_key(plan, 0, &kernel) != TG_OK ||
            !*kernel.key || tg_cache_find(kernel.key, &cached) != TG_OK)
            continue;
        bool is_nvrtc = cached.toolchain == TG_TOOLCHAIN_NVRTC;
        const char *key = is_nvrtc ? "nvrtc" : "cutile", *number = strpbrk(cached.compiler, "0123456789");
        if (!cJSON_HasObjectItem(context, key))
            cJSON_AddStringToObject(context, key, is_nvrtc && number ? number : cached.compiler);
    }
    if (!cJSON_HasObjectItem(context, "nvrtc"))
        add_loaded_version(context, "nvrtc", "libnvrtc.so.");
}

static void add_identity(cJSON *object, const bench_entry *entry) {
    cJSON_AddStringToObject(object, "op", entry->problem->item.op->name);
    cJSON_AddStringToObject(object, "problem", entry->problem->line.text);
    cJSON_AddStringToObject(object, "backend", entry->backend);
}

static cJSON *our_context(const bench_suite *suite) {
    cJSON *context = must_have(cJSON_CreateObject());
    cJSON_AddNumberToObject(context, "tilegym_format", TGH_RESULTS_FORMAT);
    cJSON_AddStringToObject(context, "tilegym_version", tg_version());
    cJSON_AddStringToObject(context, "commit", TILEGYM_GIT_COMMIT);
    cJSON_AddBoolToObject(context, "complete", false);
    cJSON_AddStringToObject(context, "device", tg_device_name(suite->device));
    if (suite->device != TG_HOST) {
        add_loaded_version(context, "driver", "libcuda.so.");
        add_compilers(context, suite);
        add_loaded_version(context, "cublas", "libcublasLt.so.");
    }

    cJSON_AddNumberToObject(context, "ceiling_bytes_per_second", suite->bandwidth);
    cJSON *peaks = cJSON_AddObjectToObject(context, "ceiling_flops_per_second");
    for (const bench_peak *peak = suite->peaks; peak->arithmetic; peak++)
        cJSON_AddNumberToObject(peaks, peak->arithmetic, peak->flops);
    return context;
}

/* Moves the members over. A note from --benchmark_context must not stand in for one of them. */
static void merge_context(cJSON *context, cJSON *ours) {
    for (cJSON *member; (member = cJSON_DetachItemFromArray(ours, 0));) {
        if (cJSON_GetObjectItemCaseSensitive(context, member->string))
            complain("warning: the note \"%s\" is left out, since a result has its own", member->string);
        cJSON_DeleteItemFromObjectCaseSensitive(context, member->string);
        cJSON_AddItemToObject(context, member->string, member);
    }
    cJSON_Delete(ours);
}

void describe_run(cJSON *document, const bench_suite *suite) {
    merge_context(cJSON_GetObjectItem(document, "context"), our_context(suite));
    cJSON *declined = cJSON_AddArrayToObject(document, "declined");
    for (size_t i = 0; i < suite->entry_count; i++) {
        if (!suite->entries[i]->declined)
            continue;
        cJSON *item = cJSON_CreateObject();
        add_identity(item, suite->entries[i]);
        cJSON_AddStringToObject(item, "reason", suite->entries[i]->why_no_plan);
        cJSON_AddItemToArray(declined, item);
    }
}

void describe_entry(cJSON *run, const bench_entry *entry, int repetition) {
    add_identity(run, entry);
    if (repetition < 0 || entry->repetitions[repetition].error)
        return;
    const bench_problem *problem = entry->problem;
    const tgi_timing *timing = &entry->repetitions[repetition].timing;
    bench_verdict verdict = judge(entry, repetition);
    cJSON_AddStringToObject(run, "arithmetic", problem->arithmetic);
    cJSON_AddNumberToObject(run, "flops", problem->flops);
    cJSON_AddNumberToObject(run, "bytes", problem->bytes);
    cJSON_AddNumberToObject(run, "flops_per_second", problem->flops / timing->median);
    cJSON_AddNumberToObject(run, "bytes_per_second", problem->bytes / timing->median);
    cJSON_AddStringToObject(run, "bound", verdict.standing.is_compute_bound ? "compute" : "memory");
    cJSON_AddNumberToObject(run, "ceiling_share", verdict.standing.share);
    cJSON_AddBoolToObject(run, "above_hardware", verdict.above_hardware);
    cJSON_AddStringToObject(run, "baseline", verdict.baseline->backend);
    cJSON_AddNumberToObject(run, "speedup", verdict.speedup);
    cJSON_AddNumberToObject(run, "sets", (double)problem->sets);
    double to_time_unit = cJSON_GetNumberValue(cJSON_GetObjectItem(run, "real_time")) / timing->median;
    cJSON *samples = cJSON_AddArrayToObject(run, "samples");
    for (int round = 0; round < timing->rounds; round++)
        cJSON_AddItemToArray(samples, cJSON_CreateNumber(timing->seconds[round] * to_time_unit));
}
