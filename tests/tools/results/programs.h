/* Makes result files, and runs programs with their two outputs kept apart, which support/program.h does
 * not. */
#ifndef TILEGYM_TESTS_RESULTS_PROGRAMS_H
#define TILEGYM_TESTS_RESULTS_PROGRAMS_H

#include <criterion/criterion.h>
#include <string.h>

/* For a suite's .init and .fini: each test works in an empty folder of its own. */
void enter_scratch(void);
void leave_scratch(void);

/* The texts last until leave_scratch. */
typedef struct outcome {
    int status; /* as a shell gives it: 128 plus the signal that ended the program */
    const char *out, *err;
} outcome;

/* The program is one beside the test's own, and runs on the CPU with the plugin of probes loaded. */
outcome run_words(const char *const *words, bool on_terminal);
#define RUN(...) run_words((const char *const[]){__VA_ARGS__, NULL}, false)

const char *text_of(const char *path);
void write_text(const char *path, const char *text);

/* Writes a result of the op "scale". `entries` is the inside of its "benchmarks". */
void write_result(const char *path, const char *device, const char *entries);
#define ENTRY(problem, backend, members)                                                                     \
    "{\"op\": \"scale\", \"problem\": \"scale " problem "\", \"backend\": \"" backend "\", " members "}"
/* 6 MB in the given microseconds: 4 us is 1.5 TB/s, half the ceiling. */
#define TIMED(samples)                                                                                       \
    "\"time_unit\": \"us\", \"flops\": 1e6, \"bytes\": 6e6, \"arithmetic\": \"f32\", \"baseline\": "         \
    "\"cuda\", "                                                                                             \
    "\"samples\": [" samples "]"
#define FAILED(why) "\"error_occurred\": true, \"error_message\": \"" why "\""

#define EXPECT_IN(text, part) cr_expect(strstr(text, part), "no \"%s\" in:\n%s", part, text)
#define EXPECT_NOT_IN(text, part) cr_expect(!strstr(text, part), "\"%s\" is in:\n%s", part, text)

#endif
