/* Google Benchmark for C. It parses its flags, repeats and aggregates the entries, and writes them as
 * JSON. */
#ifndef TILEGYM_BENCHMARK_SHIM_H
#define TILEGYM_BENCHMARK_SHIM_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Takes its own flags out of argv. It answers --help by calling `usage` and exiting. */
void shim_initialize(int *argc, char **argv, void (*usage)(void));
void shim_print_flags(void);
/* The value of --benchmark_filter. */
const char *shim_filter(void);

typedef struct shim_measurement {
    const char *error; /* or NULL */
    double seconds_per_call;
} shim_measurement;

/* `measure` is called once for each repetition. */
void shim_register(const char *name, shim_measurement (*measure)(void *entry), void *entry);

typedef struct shim_listener {
    void (*on_start)(const char *json); /* a whole document with no entries */
    void (*on_runs)(const char *json);  /* an array: an entry's repetitions, or their aggregates */
    bool uses_stock_display;            /* also prints as --benchmark_format says */
} shim_listener;

/* Runs all that is registered. Each entry's "family_index" is its place in the order of registration. */
void shim_run(const shim_listener *listener);

#ifdef __cplusplus
}
#endif
#endif
