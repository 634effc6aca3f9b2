/* Threads that compile while the program goes on. They start when there are jobs and end when there are none.
 * At exit their compilers are killed and they are joined; a forked child has neither them nor their jobs. */
#ifndef TILEGYM_BASE_WORKERS_H
#define TILEGYM_BASE_WORKERS_H

#include <stdbool.h>
#include <stdint.h>

/* A thread cannot regain priority, so each urgency has workers of its own. */
typedef enum tgi_urgency {
    TGI_AHEAD,   /* a call may want the result some day */
    TGI_AWAITED, /* a call wants it now */
    TGI_URGENCIES,
} tgi_urgency;

/* A job's place in line. The lowest rank goes first, and of equal ones the oldest. */
typedef struct tgi_turn {
    tgi_urgency urgency;
    int64_t rank;
} tgi_turn;

/* The first member of a block from malloc, which is freed once it has run. */
typedef struct tgi_job {
    void (*run)(struct tgi_job *job);
    tgi_turn turn;
    struct tgi_job *next;
    char **environment;
} tgi_job;

/* How many may work at once. For TGI_AHEAD that is TILEGYM_COMPILE_AHEAD, which may be 0. */
int tgi_most_workers(tgi_urgency urgency);
/* Set `run` and `turn`. The job is dropped if memory or threads are short, so nothing may depend on it. */
void tgi_submit(tgi_job *job);
/* Waits until no job of this urgency is left. */
void tgi_finish_jobs(tgi_urgency urgency);

#endif
