#include "base/system/threads.h"

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* A call may come to wait for a compile that began ahead. On a busy machine this niceness makes that wait
 * twice as long, where the lowest priority would make it thirty times. */
enum { NICENESS = 5 };

int tgi_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void tgi_lower_thread_priority(void) {
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, (id_t)getpid()) + NICENESS);
}

size_t tgi_stack_bytes_left(void) {
    static _Thread_local struct {
        bool asked; /* only once: for the main thread, it means reading /proc */
        void *lowest;
        size_t size;
    } stack;
    pthread_attr_t attributes;
    if (!stack.asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.lowest, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    stack.asked = true;
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.lowest;
    return left <= stack.size ? left : 0;
}

static pthread_key_t key;
static bool has_key;

static void call(void *run) { ((void (*)(void))run)(); }
static void create_key(void) { has_key = pthread_key_create(&key, call) == 0; }

void tgi_watch_thread_end(void (*run)(void)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (has_key)
        pthread_setspecific(key, (void *)run);
}

void tgi_stop_threads_at_exit(void (*stop)(void)) { (void)atexit(stop); }

void tgi_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    pthread_atfork(before, in_parent, in_child);
}
