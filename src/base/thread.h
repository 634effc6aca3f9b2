/* Frees what a thread has kept for itself. */
#ifndef TILEGYM_BASE_THREAD_H
#define TILEGYM_BASE_THREAD_H

/* Declare one as _Thread_local, with `run` set. */
typedef struct tgi_cleanup {
    void (*run)(void);
    struct tgi_cleanup *next;
} tgi_cleanup;

/* Has the cleanup run when this thread ends. Asking again changes nothing. */
void tgi_at_thread_exit(tgi_cleanup *cleanup);

#endif
