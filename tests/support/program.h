/* Runs the project's programs from a test. They are found beside the test's own, wherever that was copied. */
#ifndef TILEGYM_SUPPORT_PROGRAM_H
#define TILEGYM_SUPPORT_PROGRAM_H

#include <criterion/criterion.h>
#include <string.h>

typedef struct program_result {
    int status;           /* the exit status, or 128 plus the signal */
    char output[1 << 16]; /* stdout and stderr together */
} program_result;

/* The command's words are split at spaces, with no shell. The result lasts until the next call. */
const program_result *run_program(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A path relative to the folder of this program. It lasts until the next call. */
const char *beside_program(const char *path);

#define EXPECT_STATUS(result, expected)                                                                      \
    cr_expect_eq((result)->status, expected, "status %d from:\n%s", (result)->status, (result)->output)
#define EXPECT_OUTPUT(result, text)                                                                          \
    cr_expect(strstr((result)->output, text), "no \"%s\" in:\n%s", text, (result)->output)

#endif
