#include "backends/cpu/stack.h"

#include <pthread.h>
#include <stdint.h>

/* Zero on a stack that is not the thread's own, such as a coroutine's. */
static size_t bytes_left(void) {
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

bool tgi_call_with_stack(void *(*function)(void *), void *argument, size_t needed_bytes) {
    if (bytes_left() >= needed_bytes) {
        function(argument);
        return true;
    }
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * needed_bytes);
    bool started = pthread_create(&thread, &attributes, function, argument) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_join(thread, NULL);
    return started;
}
