#include "base/workers.h"

#include "base/files.h"
#include "base/log.h"
#include "base/system/machine.h"
#include "base/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_WORKERS = 16, MOST_ASKED_FOR = 256, EXIT_SECONDS = 2 };

typedef struct pool {
    tgi_job *jobs;
    int workers;
} pool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all but `is_exiting` */
static pthread_cond_t worker_ended = PTHREAD_COND_INITIALIZER;
static pool pools[TGI_URGENCIES];
static pthread_t last_ended; /* each worker joins the one before */
static bool has_last_ended;
static atomic_bool is_exiting;

int tgi_most_workers(tgi_urgency urgency) {
    const char *text = urgency == TGI_AHEAD ? tgi_setting("TILEGYM_COMPILE_AHEAD") : NULL;
    if (text) {
        char *end = NULL;
        long asked = strtol(text, &end, 10);
        if (!*end && asked >= 0 && asked <= MOST_ASKED_FOR)
            return (int)asked;
        tgi_warn_once("TILEGYM_COMPILE_AHEAD: expected 0 to %d compilers, got \"%s\"; it is passed over",
                      MOST_ASKED_FOR, text);
    }
    int spare = tgi_core_count() - 1;
    return spare < 1 ? 1 : spare < MOST_WORKERS ? spare : MOST_WORKERS;
}

/* In one block. */
static char **copy_environment(void) {
    char *const *variables = tgi_environment();
    size_t count = 0, bytes = 0;
    for (; variables[count]; count++)
        bytes += strlen(variables[count]) + 1;
    char **copy = (char **)malloc((count + 1) * sizeof *copy + bytes);
    if (!copy)
        return NULL;
    char *text = (char *)(copy + count + 1);
    for (size_t i = 0; i < count; i++) {
        copy[i] = text;
        text = stpcpy(text, variables[i]) + 1;
    }
    copy[count] = NULL;
    return copy;
}

static void drop(tgi_job *job) {
    free((void *)job->environment);
    free(job);
}

/* Called with the lock, which it releases. */
static void join_last_ended(bool is_worker) {
    pthread_t earlier = last_ended;
    bool has_earlier = has_last_ended;
    last_ended = pthread_self();
    has_last_ended = is_worker;
    pthread_mutex_unlock(&lock);
    if (has_earlier)
        pthread_join(earlier, NULL);
}

static void *work(void *argument) {
    pool *mine = argument;
    pthread_setname_np(pthread_self(), "tilegym");
    if (mine == &pools[TGI_AHEAD])
        tgi_lower_thread_priority();
    tgi_this_worker.exiting = &is_exiting;
    pthread_mutex_lock(&lock);
    for (tgi_job *job; (job = mine->jobs);) {
        mine->jobs = job->next;
        pthread_mutex_unlock(&lock);
        tgi_this_worker.environment = job->environment;
        if (!is_exiting)
            job->run(job);
        drop(job);
        pthread_mutex_lock(&lock);
    }
    mine->workers--;
    pthread_cond_broadcast(&worker_ended);
    join_last_ended(true);
    return NULL;
}

/* The wait is bounded, since exit() may come from a signal's handler, on a thread that a worker waits for. */
static void stop_workers(void) {
    is_exiting = true;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += EXIT_SECONDS;
    if (pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    while (pools[TGI_AHEAD].workers + pools[TGI_AWAITED].workers > 0 &&
           pthread_cond_timedwait(&worker_ended, &lock, &deadline) == 0)
        ;
    join_last_ended(false);
}

static void forget_workers(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&worker_ended, NULL);
    memset(pools, 0, sizeof pools);
    has_last_ended = false;
}

static void watch_process(void) {
    (void)tgi_log_enabled(); /* reads the environment, which no worker may */
    tgi_at_fork(NULL, NULL, forget_workers);
    tgi_stop_threads_at_exit(stop_workers);
}

void tgi_submit(tgi_job *job) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    pool *line = &pools[job->turn.urgency];
    int most = tgi_most_workers(job->turn.urgency);
    job->environment = copy_environment();

    pthread_mutex_lock(&lock);
    pthread_t started;
    bool is_taken = job->environment && !is_exiting;
    if (is_taken && line->workers < most)
        line->workers += tgi_start_thread(&started, work, line) == 0;
    is_taken &= line->workers > 0;
    if (is_taken) {
        tgi_job **link = &line->jobs;
        while (*link && (*link)->turn.rank <= job->turn.rank)
            link = &(*link)->next;
        job->next = *link;
        *link = job;
    }
    pthread_mutex_unlock(&lock);
    if (!is_taken)
        drop(job);
}

void tgi_finish_jobs(tgi_urgency urgency) {
    pthread_mutex_lock(&lock);
    while (pools[urgency].workers > 0)
        pthread_cond_wait(&worker_ended, &lock);
    pthread_mutex_unlock(&lock);
}
