#include "backends/cpu/stack.h"

#include "base/system/threads.h"

bool tgi_call_with_stack(void *(*function)(void *), void *argument, size_t needed_bytes) {
    if (tgi_stack_bytes_left() >= needed_bytes) {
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
