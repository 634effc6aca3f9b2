#include "harness/results/results.h"
#include "harness/results/json.h"
#include "measure/turns.h"

#include <stdlib.h>
#include <string.h>

/* Far outside anything real, and far enough inside a double that no rate or ratio overflows. */
static const double shortest_seconds = 1e-12, longest_seconds = 1e9, largest_amount = 1e24;

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *text_or_empty(const cJSON *object, const char *key) {
    const char *text = tgh_json_text(object, key);
    return text ? text : "";
}

static bool is_amount(double value) { return value == 0 || (value >= 1 && value <= largest_amount); }

/* ---- Entries ---- */

static double seconds_per_unit(const char *unit) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    static const double seconds[] = {1, 1e-3, 1e-6, 1e-9};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (!strcmp(unit, units[i]))
            return seconds[i];
    return 0;
}

static tg_status read_samples(const cJSON *entry, tgh_result *result) {
    double unit = seconds_per_unit(text_or_empty(entry, "time_unit"));
    if (unit == 0)
        return tg_fail(TG_ERR_IO, "its \"time_unit\" is not s, ms, us or ns");
    const cJSON *samples = member(entry, "samples"), *sample = NULL;
    if (!cJSON_IsArray(samples) || !samples->child)
        return tg_fail(TG_ERR_IO, "it has no \"samples\"");
    result->samples = calloc((size_t)cJSON_GetArraySize(samples), sizeof(double));
    if (!result->samples)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "there is no memory for its samples");
    cJSON_ArrayForEach(sample, samples) {
        double seconds = cJSON_GetNumberValue(sample) * unit;
        if (!(seconds >= shortest_seconds && seconds <= longest_seconds))
            return tg_fail(TG_ERR_IO, "its sample %zu is not a positive time", result->sample_count + 1);
        result->samples[result->sample_count++] = seconds;
    }
    return TG_OK;
}

static tg_status read_entry(const cJSON *entry, bool is_declined, tgh_result *result) {
    bool has_failed = cJSON_IsTrue(member(entry, "error_occurred"));
    *result = (tgh_result){
        .op = text_or_empty(entry, "op"),
        .problem = text_or_empty(entry, "problem"),
        .backend = text_or_empty(entry, "backend"),
        .kind = is_declined  ? TGH_RESULT_DECLINED
                : has_failed ? TGH_RESULT_FAILED
                             : TGH_RESULT_TIMED,
        .reason = text_or_empty(entry, is_declined ? "reason" : "error_message"),
        .arithmetic = text_or_empty(entry, "arithmetic"),
        .baseline = text_or_empty(entry, "baseline"),
        .above_hardware = cJSON_IsTrue(member(entry, "above_hardware")),
    };
    if (!*result->op || !*result->problem || !*result->backend)
        return tg_fail(TG_ERR_IO, "it lacks the text of \"op\", \"problem\" or \"backend\"");
    if (result->kind != TGH_RESULT_TIMED)
        return TG_OK;
    result->flops = cJSON_GetNumberValue(member(entry, "flops"));
    result->bytes = cJSON_GetNumberValue(member(entry, "bytes"));
    if (!is_amount(result->flops) || !is_amount(result->bytes))
        return tg_fail(TG_ERR_IO, "its \"flops\" or \"bytes\" is not a count");
    return read_samples(entry, result);
}

static tg_status read_entries(const char *key, tgh_results *results) {
    const cJSON *entries = member(results->document, key), *entry = NULL;
    bool are_declined = !strcmp(key, "declined");
    if (!cJSON_IsArray(entries) && (entries || !are_declined))
        return tg_fail(TG_ERR_IO, "it has no array \"%s\"", key);
    size_t number = 0;
    cJSON_ArrayForEach(entry, entries) {
        number++;
        if (!strcmp(text_or_empty(entry, "run_type"), "aggregate"))
            continue;
        tg_status status = read_entry(entry, are_declined, &results->at[results->count++]);
        if (status != TG_OK)
            return tg_fail(status, "entry %zu of \"%s\": %s", number, key, tg_last_error());
    }
    return TG_OK;
}

/* ---- Repetitions ---- */

/* As strcmp, but that the longer of two runs of digits comes later: M=64 before M=128. */
static int compare_naturally(const char *a, const char *b) {
    for (;; a++, b++) {
        size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        if (a_digits && b_digits && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

static int by_identity(const void *first, const void *second) {
    const tgh_result *a = first, *b = second;
    int order = strcmp(a->op, b->op);
    if (!order)
        order = compare_naturally(a->problem, b->problem);
    return order ? order : strcmp(a->backend, b->backend);
}

/* Moves the samples of all to the first. If any repetition was not timed, the entry was not. */
static tg_status pool(tgh_result *repetitions, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += repetitions[i].sample_count;
    tgh_result pooled = repetitions[0];
    pooled.samples = calloc(total + 1, sizeof(double));
    pooled.sample_count = 0;
    if (!pooled.samples)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "there is no memory for its samples");
    for (tgh_result *each = repetitions; each < repetitions + count; each++) {
        for (size_t i = 0; i < each->sample_count; i++)
            pooled.samples[pooled.sample_count++] = each->samples[i];
        pooled.above_hardware |= each->above_hardware;
        if (each->kind != TGH_RESULT_TIMED) {
            pooled.kind = each->kind;
            pooled.reason = each->reason;
        }
        free(each->samples);
        each->samples = NULL;
    }
    pooled.seconds = total ? tgi_median(pooled.samples, total) : 0;
    repetitions[0] = pooled;
    return TG_OK;
}

static tg_status pool_repetitions(tgh_results *results) {
    tgh_result *at = results->at;
    qsort(at, results->count, sizeof *at, by_identity);
    size_t kept = 0;
    for (size_t first = 0, next = 0; first < results->count; first = next) {
        while (next < results->count && by_identity(&at[first], &at[next]) == 0)
            next++;
        tg_status status = pool(&at[first], next - first);
        if (status != TG_OK)
            return status;
        tgh_result pooled = at[first];
        at[first].samples = NULL;
        at[kept++] = pooled;
    }
    results->count = kept;
    return TG_OK;
}

/* ---- Files ---- */

static tg_status read_context(const cJSON *context, tgh_results *results) {
    double format = cJSON_GetNumberValue(member(context, "tilegym_format"));
    if (format > TGH_RESULTS_FORMAT)
        return tg_fail(TG_ERR_IO,
                       "its format is version %g, and tilegym %s reads up to %d; use a newer tilegym", format,
                       tg_version(), TGH_RESULTS_FORMAT);
    if (format != TGH_RESULTS_FORMAT)
        return tg_fail(TG_ERR_IO,
                       "it is not a result of tilegym_bench: its context has no valid \"tilegym_format\"");
    results->device = text_or_empty(context, "device");
    results->driver = text_or_empty(context, "driver");
    results->nvrtc = text_or_empty(context, "nvrtc");
    results->commit = text_or_empty(context, "commit");
    results->date = text_or_empty(context, "date");
    results->complete = !cJSON_IsFalse(member(context, "complete"));
    return TG_OK;
}

static double amount_or_zero(const cJSON *object, const char *key) {
    double value = cJSON_GetNumberValue(member(object, key));
    return is_amount(value) ? value : 0;
}

static void read_ceilings(const cJSON *context, tgh_results *results) {
    const cJSON *peaks = member(context, "ceiling_flops_per_second");
    if (cJSON_GetArraySize(peaks) > 64) /* no device has so many, and each entry looks one up */
        peaks = NULL;
    results->bandwidth = amount_or_zero(context, "ceiling_bytes_per_second");
    for (tgh_result *result = results->at; result < results->at + results->count; result++)
        result->ceiling = (tgh_ceiling){amount_or_zero(peaks, result->arithmetic), results->bandwidth};
}

static tg_status read_document(tgh_results *results) {
    const cJSON *context = member(results->document, "context");
    tg_status status = read_context(context, results);
    if (status != TG_OK)
        return status;
    int most = cJSON_GetArraySize(member(results->document, "benchmarks")) +
               cJSON_GetArraySize(member(results->document, "declined"));
    results->at = calloc((size_t)most + 1, sizeof *results->at);
    if (!results->at)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "there is no memory for its %d entries", most);
    status = read_entries("benchmarks", results);
    if (status == TG_OK)
        status = read_entries("declined", results);
    if (status == TG_OK)
        status = pool_repetitions(results);
    if (status == TG_OK)
        read_ceilings(context, results);
    return status;
}

tg_status tgh_results_parse(const char *path, const char *text, size_t size, tgh_results *results) {
    *results = (tgh_results){.path = path};
    tg_status status = tgh_json_parse(text, size, &results->document);
    if (status == TG_OK)
        status = read_document(results);
    if (status == TG_OK)
        return TG_OK;
    tgh_results_free(results);
    return tg_fail(status, "%s: %s", path, tg_last_error());
}

tg_status tgh_results_read(const char *path, tgh_results *results) {
    char *text = NULL;
    size_t size = 0;
    *results = (tgh_results){0};
    tg_status status = tgh_json_load(path, &text, &size);
    status = status == TG_OK ? tgh_results_parse(path, text, size, results)
                             : tg_fail(status, "%s: %s", path, tg_last_error());
    free(text);
    return status;
}

void tgh_results_free(tgh_results *results) {
    for (size_t i = 0; i < results->count; i++)
        free(results->at[i].samples);
    free(results->at);
    cJSON_Delete(results->document);
    *results = (tgh_results){0};
}

const tgh_result *tgh_results_find(const tgh_results *results, const tgh_result *like, const char *backend) {
    tgh_result key = {.op = like->op, .problem = like->problem, .backend = backend};
    return bsearch(&key, results->at, results->count, sizeof key, by_identity);
}
