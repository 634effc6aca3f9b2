/* Each test works in a sandbox, with `twice` registered. */
#ifndef TILEGYM_TESTS_TUNING_TUNING_H
#define TILEGYM_TESTS_TUNING_TUNING_H

#include "backends/jit/sandbox.h"
#include "ops/twice.h"
#include "tuning/format.h"

#include <tilegym/tune.h>

#define TUNING_FILE "cache/tuning.json"

void set_up_tuning(void);
#define TUNING_SUITE(name) TestSuite(name, .init = set_up_tuning, .fini = leave_sandbox, .timeout = 300)

enum { LONGEST = 256 };

/* A call of `twice` on ones, in place. It points into itself. */
typedef struct twice_call {
    _Alignas(16) float values[LONGEST];
    tg_tensor x;
    tg_call call;
} twice_call;
tg_call *describe_twice(twice_call *made, int64_t length);

tg_status tune_twice(int64_t length);
/* The configuration that a new plan runs. */
int way_of(const tg_call *call);
int way_for(int64_t length);

/* Lasts until the next call. */
const char *text_of(const char *path);
void write_tuning_file(const char *text);
/* Replaces the first `old` in the tuning file. */
void edit_tuning_file(const char *old, const char *replacement);
tgi_tuned_list entries_in(const char *path);

#endif
