/* What POSIX threads leave to each system. */
#ifndef TILEGYM_BASE_SYSTEM_THREADS_H
#define TILEGYM_BASE_SYSTEM_THREADS_H

#include <pthread.h>
#include <stdbool.h>

/* pthread_create, for a thread that takes none of the program's signals. */
int tgi_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
/* For good, and for the programs that this thread starts too. */
void tgi_lower_thread_priority(void);
/* Zero on a stack that is not the thread's own, such as a coroutine's. */
size_t tgi_stack_bytes_left(void);

/* Calls `run` when this thread ends, while its _Thread_local variables last. All callers give the same one.
 */
void tgi_watch_thread_end(void (*run)(void));
/* Calls `stop` at exit, unless the system has ended the other threads by then. */
void tgi_stop_threads_at_exit(void (*stop)(void));
/* pthread_atfork, where there is a fork. */
void tgi_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif
