/* Decides which case runs on which backend. */
#ifndef TILEGYM_HARNESS_RUN_JOBS_H
#define TILEGYM_HARNESS_RUN_JOBS_H

#include "harness/run/tally.h"

typedef struct tgh_job {
    tgh_tally *tally;
    const tgh_case *item; /* to run; NULL to compile all the op's cases */
    const char *arch;     /* to compile for, or whose plan the CPU runs */
    bool is_huge;         /* few such fit in memory at once */
    bool is_early;        /* it compiles what later ones need */
} tgh_job;

typedef struct tgh_agenda {
    const tgh_check *check;
    tgh_tally *tallies;
    size_t tally_count;
    bool has_gpu;
    const char *why_no_gpu;
    tgh_job *jobs;
    size_t job_count;
    size_t first_job;   /* of the pool that is running */
    tgi_shares *shares; /* of each job; the workers share it */
} tgh_agenda;

/* One for each op and backend. With NULL for `tallies`, it only counts them. */
size_t tgh_list_tallies(const tgh_check *check, const tgh_cases *cases, tgh_tally *tallies);
bool tgh_wants_gpu(const tgh_agenda *agenda);
/* Fills in `jobs`, the huge ones last. The caller frees them. */
tg_status tgh_list_jobs(tgh_agenda *agenda);

#endif
