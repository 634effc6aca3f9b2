/* tilegym_bench: choose the entries, plan them, measure the ceilings, then measure and print each problem. */
#ifndef TILEGYM_BENCHMARK_RUNNER_H
#define TILEGYM_BENCHMARK_RUNNER_H

#include "harness/cases/format.h"
#include "harness/operands/operands.h"
#include "harness/results/results.h"
#include "harness/timing/timing.h"

#include <cJSON.h>

enum { EXIT_BAD_USAGE = 2, MAX_BACKENDS = 32 };

/* ---- messages.c ---- */

/* A line on stderr that the next one replaces; nothing unless stderr is a terminal. */
void show_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void clear_progress(void);
/* Flushes stdout. False if any of it was lost, which it has reported. */
bool finish_output(void);
/* Prints "tilegym_bench: MESSAGE" on stderr. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Returns `allocated`, or exits if that is NULL. */
void *must_have(void *allocated) __attribute__((returns_nonnull));
char *new_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ---- options.c ---- */

typedef enum display_format { DISPLAY_CONSOLE, DISPLAY_JSON, DISPLAY_STOCK } display_format;

typedef struct bench_options {
    tgh_cases problems;                 /* of --problem; if none, those of every TG_BENCHMARK */
    const char *backends[MAX_BACKENDS]; /* of --backend; if none, the device's */
    size_t backend_count;
    const char *out; /* the JSON file, or NULL */
    bool brief, only_lists;
    display_format display;
    tgh_budget budget;
    int repetitions;
} bench_options;

/* False after bad usage, which it has reported. */
bool parse_options(int argc, char **argv, bench_options *options);

/* ---- suite.c ---- */

typedef struct bench_repetition {
    char *error; /* or NULL */
    tgi_timing timing;
} bench_repetition;

/* One backend on one problem. */
typedef struct bench_entry {
    struct bench_problem *problem;
    const char *backend;
    char *name; /* "PROBLEM/BACKEND" */
    tg_plan *plan;
    bool declined;
    char *why_no_plan;
    bench_repetition *repetitions;
    int repetitions_taken; /* by Google Benchmark; the problem may have measured more */
} bench_entry;

typedef struct bench_problem {
    tgh_case item;
    tgh_line line;
    double flops, bytes;
    const char *arithmetic; /* the type whose ceiling applies */
    tgh_ceiling ceiling;
    size_t sets; /* of operands, to rotate through */
    bench_entry *entries;
    size_t entry_count;
    int repetition_count;
} bench_problem;

typedef struct bench_peak {
    const char *arithmetic;
    double flops;
} bench_peak;

typedef struct bench_suite {
    tg_device device;
    double bandwidth;
    bench_peak peaks[8]; /* of the arithmetics in use, then zeros */
    bench_problem *problems;
    size_t problem_count;
    bench_entry **entries; /* of all the problems, in order */
    size_t entry_count;
} bench_suite;

/* Fills the suite with what the options and the filter ask for. */
tg_status choose_suite(const bench_options *options, const char *filter, bench_suite *suite);
/* Gives each entry a plan, compiling in parallel, or the reason why it has none. */
void plan_suite(bench_suite *suite);
void free_suite(bench_suite *suite);

/* ---- measure.c ---- */

/* Adds a repetition to each of the problem's entries. */
void measure_problem(bench_problem *problem, tg_device device, tgh_budget budget);

/* How a repetition that has no error stands. */
typedef struct bench_verdict {
    tgh_standing standing;
    bool above_hardware;
    const bench_entry *baseline;
    double speedup;
} bench_verdict;
bench_verdict judge(const bench_entry *entry, int repetition);

/* ---- ceilings.c ---- */

/* Sets each problem's ceiling. One that cannot be measured is reported, and stays 0. */
void measure_ceilings(bench_suite *suite);

/* ---- document.c: the JSON result ---- */

/* Adds our context and the declined entries to Google Benchmark's empty document. */
void describe_run(cJSON *document, const bench_suite *suite);
/* Adds our fields to one of Google Benchmark's runs. A negative `repetition` is an aggregate. */
void describe_entry(cJSON *run, const bench_entry *entry, int repetition);

/* ---- console.c ---- */

void print_heading(const bench_suite *suite, const cJSON *context);
void print_declined(const bench_suite *suite, const bench_entry *entry);
void print_entry(const bench_suite *suite, const bench_entry *entry, int repetition);

#endif
