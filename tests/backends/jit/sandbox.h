/* Each test is a process that works in a new folder, with its cache in ./cache and its stderr kept. */
#ifndef TILEGYM_TESTS_JIT_SANDBOX_H
#define TILEGYM_TESTS_JIT_SANDBOX_H

#include "backends/jit/jit.h"
#include "base/files.h"
#include "support/must.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilegym/cache.h>
#include <unistd.h>

void enter_sandbox(void);
void leave_sandbox(void);
#define SANDBOXED_SUITE(name) TestSuite(name, .init = enter_sandbox, .fini = leave_sandbox, .timeout = 300)

#define EXPECT_CONTAINS(text, part)                                                                          \
    do {                                                                                                     \
        const char *whole = (text);                                                                          \
        cr_expect(strstr(whole, part), "expected \"%s\" in: %s", part, whole);                               \
    } while (0)

/* All that has gone to stderr. */
const char *printed(void);
/* Root may write anywhere, so as root this becomes a user who owns the sandbox and nothing else. */
void drop_privileges(void);

/* The caller frees it. */
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const void *data, size_t size, mode_t mode);
size_t count_files(const char *pattern);

/* Puts the stand-in NVRTC of this version into `folder`, which is made along with those above it. */
void install_stand_in_nvrtc(const char *folder, const char *version);
/* The same in ./toolkit/lib, as the one compiler of both toolchains. */
void use_stand_in_nvrtc(const char *version);

/* A kernel named `k`, for sm_90. */
tgi_jit_request cuda_request(const char *source);
/* Builds it, and drops the cubin. */
tg_status try_build(tgi_jit_request request, tg_kernel_report *report);
/* The same, where it must work. A missing compiler skips the test. */
tg_kernel_report build(tgi_jit_request request);

#endif
