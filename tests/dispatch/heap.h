/* Watches the library's use of the heap, through the linker's --wrap. */
#ifndef TILEGYM_TESTS_DISPATCH_HEAP_H
#define TILEGYM_TESTS_DISPATCH_HEAP_H

#include <stdatomic.h>

typedef struct heap_watch {
    atomic_long allocations; /* asked for so far */
    atomic_long live_bytes;  /* error messages, which libc allocates, disturb it */
    atomic_long fail_at;     /* the allocation that fails, counted as `allocations` is; 0 for none */
} heap_watch;

extern heap_watch heap;

#endif
