#include "base/system/threads.h"

#include "base/system/windows/wide.h"

#include <stdint.h>

int tgi_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    return pthread_create(thread, NULL, run, argument);
}

void tgi_lower_thread_priority(void) { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL); }

size_t tgi_stack_bytes_left(void) {
    ULONG_PTR lowest, highest, here = (uintptr_t)__builtin_frame_address(0);
    GetCurrentThreadStackLimits(&lowest, &highest);
    return here > lowest && here <= highest ? here - lowest : 0;
}

static pthread_key_t key;
static bool has_key;

static void call(void *run) { ((void (*)(void))run)(); }

/* MinGW keeps _Thread_local variables under a key too, and keys are destroyed in the order of their making.
 * So this one comes first. The DLL is pinned, because its threads and destructors must outlive a FreeLibrary.
 */
__attribute__((constructor)) static void create_key(void) {
    HMODULE self;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, (void *)&key,
                       &self);
    has_key = pthread_key_create(&key, call) == 0;
}

void tgi_watch_thread_end(void (*run)(void)) {
    if (has_key)
        pthread_setspecific(key, (void *)run);
}

/* A DLL's exit handlers run after every other thread has been ended. */
void tgi_stop_threads_at_exit(void (*stop)(void)) { (void)stop; }

void tgi_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before, (void)in_parent, (void)in_child;
}
