#include "runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_name(const bench_suite *suite, const bench_entry *entry) {
    size_t problem_width = 0, backend_width = 0;
    for (size_t i = 0; i < suite->entry_count; i++) {
        size_t problem = strlen(suite->entries[i]->problem->line.text);
        size_t backend = strlen(suite->entries[i]->backend);
        problem_width = problem > problem_width ? problem : problem_width;
        backend_width = backend > backend_width ? backend : backend_width;
    }
    clear_progress();
    printf("%-*s  %-*s", (int)problem_width, entry->problem->line.text, (int)backend_width, entry->backend);
}

void print_heading(const bench_suite *suite, const cJSON *context) {
    static const char *const facts[] = {"driver", "nvrtc", "cublas", "commit"};
    clear_progress();
    printf("%s", tg_device_name(suite->device));
    if (suite->device == TG_HOST)
        printf(" (%s)", tg_default_device_reason());
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        const char *value = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(context, facts[i]));
        if (value)
            printf(", %s %s", facts[i], value);
    }
    printf("\nceilings: copy %s",
           suite->bandwidth > 0 ? tgh_figure_of(suite->bandwidth, "B/s").text : "unknown");
    for (const bench_peak *peak = suite->peaks; peak->arithmetic; peak++)
        printf(", %s %s", peak->arithmetic,
               peak->flops > 0 ? tgh_figure_of(peak->flops, "FLOP/s").text : "unknown");
    puts("");
    fflush(stdout);
}

void print_declined(const bench_suite *suite, const bench_entry *entry) {
    print_name(suite, entry);
    printf("  declined: %s\n", entry->why_no_plan);
}

void print_entry(const bench_suite *suite, const bench_entry *entry, int repetition) {
    const bench_repetition *measured = &entry->repetitions[repetition];
    print_name(suite, entry);
    if (measured->error) {
        printf("  FAILED %s\n", measured->error);
    } else {
        bench_verdict verdict = judge(entry, repetition);
        printf(" %8s %13s", tgh_figure_of(measured->timing.median, "s").text,
               tgh_rate_figure(verdict.standing).text);
        if (verdict.standing.share > 0)
            printf(" %5.1f%%", 100 * verdict.standing.share);
        if (verdict.baseline != entry)
            printf("  %.3fx %s", verdict.speedup, verdict.baseline->backend);
        puts(verdict.above_hardware ? "  ABOVE THE HARDWARE'S RATE" : "");
    }
    fflush(stdout);
}
