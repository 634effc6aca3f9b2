/* Small ops and backends for testing dispatch. Criterion gives each test a process of its own. */
#ifndef TILEGYM_TESTS_DISPATCH_FIXTURE_H
#define TILEGYM_TESTS_DISPATCH_FIXTURE_H

#include "support/must.h"

#include <criterion/criterion.h>
#include <tilegym/inspect.h>

/* times: x[..., N], gain[N]? -> y[..., N], total[...]?
 *   y = factor * gain * x, negated if mode="negate"; `factor` is a run-time attribute, 2 by default.
 *   Backends: `even` (host, first; declines an odd N), `reference`, `scripted` (host, by name),
 *   `kernel` (GPU, first; one launch), `scripted_gpu` (second).
 * halves: x[..., 2N], ends[B+1], mask[B, N]?, pair[2]? -> y[..., N]; `scale` is required. */
void register_fixture(void);

/* The plan() of both scripted backends. By default it records a callback that runs the reference. */
extern tg_status (*script)(tg_planner *planner, const tg_problem *problem);
tg_status record_reference(tg_planner *planner, const tg_problem *problem);
/* How many callbacks record_reference has made, and how many have been destroyed. */
extern _Atomic int plans_made, plans_destroyed;

extern const tg_kernel fixture_kernel;

/* Memory for operands: `inputs` counts up from 1, and `outputs` is all UNTOUCHED. */
enum { ROOM = 4096, UNTOUCHED = -777 };
extern float inputs[ROOM], outputs[ROOM];

#define SHAPE(...) (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})
#define TENSOR(data, dtype, ...) tg_view(data, dtype, TG_HOST, SHAPE(__VA_ARGS__))
#define F32(data, ...) TENSOR(data, TG_F32, __VA_ARGS__)

/* A valid call of `times` on [2, 4], for a test to change. */
extern tg_tensor x, y;
extern tg_call call;
void move_to(tg_device device);

/* The status is as expected, the message holds each piece of text, and `outputs` is untouched. */
#define REFUSED(expression, status, ...)                                                                     \
    expect_refusal(#expression, __LINE__, expression, status, TG_LINES(__VA_ARGS__))
void expect_refusal(const char *what, int line, tg_status actual, tg_status expected,
                    const char *const *pieces);

/* Where a row-major position lies, worked out the plain way. */
int64_t offset_of_element(const tg_tensor *view, int64_t index);

/* The same sequence on every run. */
int64_t random_between(int64_t least, int64_t most);

/* From now on, what the library prints is kept for printed() to give. */
void capture_stderr(void);
const char *printed(void);

#endif
