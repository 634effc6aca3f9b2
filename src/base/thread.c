#include "base/thread.h"

#include <signal.h>
#include <unistd.h>

static pthread_key_t key;
static bool has_key;
static _Thread_local tgi_cleanup *pending;

/* A cleanup may ask for another: destroying a plan can set an error message. */
static void run_pending(void *unused) {
    (void)unused;
    while (pending) {
        tgi_cleanup *cleanup = pending;
        pending = cleanup->next;
        cleanup->run();
    }
}

static void create_key(void) { has_key = pthread_key_create(&key, run_pending) == 0; }

void tgi_at_thread_exit(tgi_cleanup *cleanup) {
    for (const tgi_cleanup *other = pending; other; other = other->next)
        if (other == cleanup)
            return;
    cleanup->next = pending;
    pending = cleanup;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (has_key)
        pthread_setspecific(key, cleanup);
}

int tgi_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

_Thread_local tgi_worker tgi_this_worker;

char *const *tgi_environment(void) {
    static char *const empty[] = {NULL};
    if (tgi_this_worker.environment)
        return tgi_this_worker.environment;
    return environ ? environ : empty;
}
