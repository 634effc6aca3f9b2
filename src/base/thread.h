/* What a thread keeps for itself, and the library's own threads. */
#ifndef TILEGYM_BASE_THREAD_H
#define TILEGYM_BASE_THREAD_H

#include "base/system/threads.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Declare one as _Thread_local, with `run` set. */
typedef struct tgi_cleanup {
    void (*run)(void);
    struct tgi_cleanup *next;
} tgi_cleanup;

/* Has the cleanup run when this thread ends. Asking again changes nothing. */
void tgi_at_thread_exit(tgi_cleanup *cleanup);

/* All zero on the program's own threads: see workers.h. */
typedef struct tgi_worker {
    char *const *environment; /* a copy, since the program may call setenv while a job runs */
    const atomic_bool *exiting;
} tgi_worker;
extern _Thread_local tgi_worker tgi_this_worker;

/* This thread's `environ`. Never NULL. */
char *const *tgi_environment(void);
/* Whether this is a worker, and should give up its job. */
static inline bool tgi_is_called_off(void) { return tgi_this_worker.exiting && *tgi_this_worker.exiting; }

#endif
