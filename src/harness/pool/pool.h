/* Runs numbered jobs in other processes, so that a crash, a hang or a GPU fault costs only its own job.
 *
 * On Linux a worker is forked. On Windows it is a new run of this program, in which only two kinds of the
 * parent's pointers hold: those into tgh_share's memory, and those to the program's own code and constants.
 */
#ifndef TILEGYM_HARNESS_POOL_POOL_H
#define TILEGYM_HARNESS_POOL_POOL_H

#include <tilegym/op.h>

typedef struct tgh_pool {
    size_t jobs;
    int workers;      /* 0 runs the jobs in this process */
    unsigned seconds; /* the limit for each job; 0 for none */
    void *context;    /* from tgh_share, unless there is a `pack` */
    /* In a worker. False says that this process is spoilt, and a fresh one must go on. */
    bool (*run)(void *context, size_t job);
    /* In the parent, for a job that its worker did not survive. */
    void (*lost)(void *context, size_t job, const char *how);
    /* In a worker's signal handler: says whose a faulting address is. May be NULL. */
    void (*locate_fault)(const void *address, char *text, size_t size);
    /* For a worker that is not forked. The first writes the context out, unless `to` is NULL, and gives its
     * size. The second makes a context of a copy of those bytes, which lasts; NULL says that it cannot. */
    size_t (*pack)(const void *context, char *to);
    void *(*unpack)(char *from);
    bool takes_turns; /* with other copies of this program, as when Criterion runs several checks at once */
} tgh_pool;

/* The process must not have used CUDA or OpenMP. */
tg_status tgh_pool_run(const tgh_pool *pool);
/* Gives the running job its whole time limit again. Outside a worker it does nothing. */
void tgh_pool_renew_limit(void);
/* For the start of main. If this process was started as a worker, it does that work and exits. */
void tgh_pool_serve(int argc, char **argv);

/* Zeroed memory that workers share with their parent. NULL, with an error message, if there is none. */
void *tgh_share(size_t bytes);
void tgh_unshare(void *memory, size_t bytes);

#endif
