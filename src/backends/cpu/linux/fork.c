#include "backends/cpu/fork.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

/* Works for the thread that survived the fork, and for no other. It stays, and so its team does. */
static struct {
    bool is_there;
    sem_t asked, done;
    void (*function)(void *);
    void *argument;
} deputy;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool is_forked_child;

static void note_fork(void) {
    is_forked_child = true;
    deputy.is_there = false;
}

/* No handler sees a fork from before this library was loaded. But glibc counts a process's forks since exec,
 * and shows the count above the two lowest bits of a pthread_once_t whose function is running. */
static void watch_for_forks(void) {
    is_forked_child = __atomic_load_n(&once, __ATOMIC_RELAXED) >> 2 != 0;
    pthread_atfork(NULL, NULL, note_fork);
}

static void *serve(void *unused) {
    while (TEMP_FAILURE_RETRY(sem_wait(&deputy.asked)) == 0) {
        deputy.function(deputy.argument);
        sem_post(&deputy.done);
    }
    return unused;
}

static bool start_deputy(void) {
    pthread_t thread;
    sem_init(&deputy.asked, 0, 0);
    sem_init(&deputy.done, 0, 0);
    return pthread_create(&thread, NULL, serve, NULL) == 0 && pthread_detach(thread) == 0;
}

bool tgi_call_with_openmp(void (*function)(void *), void *argument) {
    pthread_once(&once, watch_for_forks);
    if (!is_forked_child || gettid() != getpid()) {
        function(argument);
        return true;
    }
    if (!deputy.is_there && !(deputy.is_there = start_deputy()))
        return false;
    deputy.function = function;
    deputy.argument = argument;
    sem_post(&deputy.asked);
    TEMP_FAILURE_RETRY(sem_wait(&deputy.done));
    return true;
}
