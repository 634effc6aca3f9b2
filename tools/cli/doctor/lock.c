/* A lock file names each part of the stack that is there, with its version. */
#include "doctor.h"

#include "harness/results/json.h"

#include <stdlib.h>
#include <string.h>

static const char *const FORMAT = "tilegym-lock";
enum { VERSION = 1 };

static void add_part(cJSON *stack, const char *name, const char *version) {
    if (*version && !cJSON_GetObjectItemCaseSensitive(stack, name))
        cJSON_AddStringToObject(stack, name, version);
}

cJSON *doctor_lock(const doctor_report *report) {
    cJSON *lock = cJSON_CreateObject();
    cJSON_AddStringToObject(lock, "format", FORMAT);
    cJSON_AddNumberToObject(lock, "version", VERSION);
    cJSON *stack = cJSON_AddObjectToObject(lock, "stack");
    add_part(stack, "tilegym", tg_version());
    add_part(stack, "CUDA runtime", report->runtime);
    for (size_t i = 0; i < report->row_count; i++)
        add_part(stack, report->rows[i].name, report->rows[i].version);
    for (int i = 0; i < report->gpu_count; i++) {
        char name[32], model[sizeof(doctor_gpu)];
        snprintf(name, sizeof name, "cuda:%d", i);
        snprintf(model, sizeof model, "%s, compute capability %s", report->gpus[i].name,
                 report->gpus[i].capability);
        add_part(stack, name, model);
    }
    return lock;
}

static const cJSON *stack_of(const cJSON *lock) { return cJSON_GetObjectItemCaseSensitive(lock, "stack"); }

static tg_status check(const cJSON *lock) {
    const char *format = tgh_json_text(lock, "format");
    if (!format || strcmp(format, FORMAT) != 0)
        return tg_fail(TG_ERR_IO, "it is not a lock file: expected the format \"%s\"", FORMAT);
    double version = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(lock, "version"));
    if (version > VERSION)
        return tg_fail(TG_ERR_IO, "it has version %g, and tilegym %s reads up to %d; use a newer tilegym",
                       version, tg_version(), VERSION);
    if (version != VERSION)
        return tg_fail(TG_ERR_IO, "its \"version\" is not the number %d", VERSION);
    if (!cJSON_IsObject(stack_of(lock)))
        return tg_fail(TG_ERR_IO, "it has no \"stack\" object");
    for (const cJSON *part = stack_of(lock)->child; part; part = part->next)
        if (!cJSON_IsString(part))
            return tg_fail(TG_ERR_IO, "the version of \"%.64s\" is not a string", part->string);
    return TG_OK;
}

tg_status doctor_read_lock(const char *path, cJSON **lock) {
    char *text = NULL;
    size_t size;
    tg_status status = tgh_json_load(path, &text, &size);
    if (status == TG_OK)
        status = tgh_json_parse(text, size, lock);
    free(text);
    if (status == TG_OK)
        status = check(*lock);
    return status == TG_OK ? TG_OK : tg_fail(status, "%s: %s", path, tg_last_error());
}

static const char *version_in(const cJSON *lock, const char *name) {
    const char *version = tgh_json_text(stack_of(lock), name);
    return version ? version : "absent";
}

static void compare(cJSON *drift, const char *name, const cJSON *locked, const cJSON *found) {
    if (strcmp(version_in(locked, name), version_in(found, name)) == 0)
        return;
    cJSON *change = cJSON_CreateObject();
    cJSON_AddStringToObject(change, "name", name);
    cJSON_AddStringToObject(change, "locked", version_in(locked, name));
    cJSON_AddStringToObject(change, "found", version_in(found, name));
    cJSON_AddItemToArray(drift, change);
}

cJSON *doctor_drift(const cJSON *locked, const cJSON *found) {
    cJSON *drift = cJSON_CreateArray(), *part;
    cJSON_ArrayForEach(part, stack_of(locked)) { compare(drift, part->string, locked, found); }
    cJSON_ArrayForEach(part, stack_of(found)) {
        if (!tgh_json_text(stack_of(locked), part->string))
            compare(drift, part->string, locked, found);
    }
    return drift;
}

void doctor_print_drift(const cJSON *drift, const char *path) {
    printf("\n%s from %s\n", cJSON_GetArraySize(drift) > 0 ? "Drift" : "No drift", path);
    const cJSON *change;
    cJSON_ArrayForEach(change, drift) {
        printf("  %s was %s, and is %s\n", tgh_json_text(change, "name"), tgh_json_text(change, "locked"),
               tgh_json_text(change, "found"));
    }
}
