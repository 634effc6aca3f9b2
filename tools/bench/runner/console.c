#include "runner.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void show_progress(const char *format, ...) {
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    char line[256];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    clear_progress();
    fprintf(stderr, "%.*s", window.ws_col ? window.ws_col - 1 : 79, line); /* a wrapped line would stay */
}

void complain(const char *format, ...) {
    va_list values;
    va_start(values, format);
    clear_progress();
    fputs("tilegym_bench: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
}

bool finish_output(void) {
    bool is_whole = fflush(stdout) == 0 && !ferror(stdout);
    if (!is_whole)
        complain("could not write to standard output");
    return is_whole;
}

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
