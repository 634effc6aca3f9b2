/* What the pools of all systems have in common. */
#ifndef TILEGYM_HARNESS_POOL_ROSTER_H
#define TILEGYM_HARNESS_POOL_ROSTER_H

#include "base/text.h"
#include "harness/pool/pool.h"

#include <stdatomic.h>
#include <stdio.h>

enum { TGH_MAX_WORKERS = 64 };

typedef struct tgh_worker {
    bool is_busy;
    size_t job;
    char fault[256];
} tgh_worker;

/* In shared memory. */
typedef struct tgh_roster {
    atomic_size_t next_job;
    tgh_worker workers[TGH_MAX_WORKERS];
} tgh_roster;

static inline void tgh_take_jobs(const tgh_pool *pool, tgh_roster *roster, tgh_worker *self) {
    for (bool healthy = true; healthy && (self->job = roster->next_job++) < pool->jobs;) {
        tgh_pool_renew_limit();
        self->is_busy = true;
        healthy = pool->run(pool->context, self->job);
        self->is_busy = false;
    }
    fflush(NULL);
}

/* `crash` is NULL if the worker exited. */
static inline void tgh_report_loss(const tgh_pool *pool, const tgh_worker *lost, bool was_late,
                                   const char *crash, int exit_status) {
    char how[512] = "";
    if (was_late)
        tgi_write(TGI_END_OF(how), "did not finish in %u s", pool->seconds);
    else if (crash)
        tgi_write(TGI_END_OF(how), "crashed (%s)", crash);
    else
        tgi_write(TGI_END_OF(how), "ended its process with status %d", exit_status);
    if (lost->fault[0])
        tgi_write(TGI_END_OF(how), ": %s", lost->fault);
    pool->lost(pool->context, lost->job, how);
}

static inline tg_status tgh_run_here(const tgh_pool *pool) {
    for (size_t job = 0; job < pool->jobs; job++)
        if (!pool->run(pool->context, job))
            return tg_fail(TG_ERR_RUNTIME, "this process cannot use the GPU after that fault");
    return TG_OK;
}

#endif
