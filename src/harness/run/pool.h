/* Runs numbered jobs in forked processes, so that a crash, a hang or a GPU fault costs only its own job. */
#ifndef TILEGYM_HARNESS_RUN_POOL_H
#define TILEGYM_HARNESS_RUN_POOL_H

#include <tilegym/op.h>

typedef struct tgh_pool {
    size_t jobs;
    int workers;      /* 0 runs the jobs in this process */
    unsigned seconds; /* the limit for each job; 0 for none */
    void *context;
    /* In a worker. False says that this process is spoilt, and a fresh one must go on. */
    bool (*run)(void *context, size_t job);
    /* In the parent, for a job that its worker did not survive. */
    void (*lost)(void *context, size_t job, const char *how);
    /* In a worker's signal handler: says whose a faulting address is. May be NULL. */
    void (*locate_fault)(const void *address, char *text, size_t size);
} tgh_pool;

/* The process must not have used CUDA or OpenMP. */
tg_status tgh_pool_run(const tgh_pool *pool);
int tgh_core_count(void);

/* Zeroed memory that workers share with their parent. NULL, with an error message, if there is none. */
void *tgh_share(size_t bytes);
void tgh_unshare(void *memory, size_t bytes);

#endif
