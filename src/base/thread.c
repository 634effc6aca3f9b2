#include "base/thread.h"

#include "base/system/machine.h"

static _Thread_local tgi_cleanup *pending;

/* A cleanup may ask for another: destroying a plan can set an error message. */
static void run_pending(void) {
    while (pending) {
        tgi_cleanup *cleanup = pending;
        pending = cleanup->next;
        cleanup->run();
    }
}

void tgi_at_thread_exit(tgi_cleanup *cleanup) {
    for (const tgi_cleanup *other = pending; other; other = other->next)
        if (other == cleanup)
            return;
    cleanup->next = pending;
    pending = cleanup;
    tgi_watch_thread_end(run_pending);
}

_Thread_local tgi_worker tgi_this_worker;

char *const *tgi_environment(void) {
    return tgi_this_worker.environment ? tgi_this_worker.environment : tgi_process_environment();
}
