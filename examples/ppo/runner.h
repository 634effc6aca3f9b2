/* Calls into tilegym for one device. After a failure the later calls do nothing, so callers check once. */
#ifndef PPO_RUNNER_H
#define PPO_RUNNER_H

#include <tilegym/plan.h>

enum { MAX_TENSORS = 64 };

typedef struct runner {
    tg_device device;
    tg_status status;
    char error[1024];
    int count;
    tg_tensor owned[MAX_TENSORS];
} runner;

void runner_note(runner *r, tg_status status);
/* The first failure, with its message back in tg_last_error(). */
tg_status runner_verdict(const runner *r);
void runner_release(runner *r);

/* A row-major tensor that the runner owns: a matrix, or with 0 columns a vector. */
tg_tensor runner_tensor(runner *r, tg_device device, tg_dtype dtype, int64_t rows, int64_t cols);
void runner_copy(runner *r, const tg_tensor *to, const tg_tensor *from);
void runner_dispatch(runner *r, const char *op, const tg_call *call);
#define RUN(r, op, ...) runner_dispatch(r, op, &(tg_call){__VA_ARGS__})

/* A tensor on the device, and its twin on the host. */
typedef struct mirrored {
    tg_tensor host, device;
} mirrored;

mirrored runner_mirrored(runner *r, tg_dtype dtype, int64_t rows, int64_t cols);
static inline void upload(runner *r, const mirrored *m) { runner_copy(r, &m->device, &m->host); }
static inline void download(runner *r, const mirrored *m) { runner_copy(r, &m->host, &m->device); }
static inline float *floats(const mirrored *m) { return m->host.data; }

#endif
