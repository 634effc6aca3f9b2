#include "heap.h"

#include <errno.h>
#include <malloc.h>
#include <stdbool.h>

heap_watch heap;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
int __real_posix_memalign(void **block, size_t alignment, size_t size);
char *__real_strdup(const char *text);
void __real_free(void *block);

static bool granted(void) { return ++heap.allocations != heap.fail_at; }

static void *counted(void *block) {
    heap.live_bytes += (long)malloc_usable_size(block);
    return block;
}

void *__wrap_malloc(size_t size) { return granted() ? counted(__real_malloc(size)) : NULL; }

void *__wrap_calloc(size_t count, size_t size) {
    return granted() ? counted(__real_calloc(count, size)) : NULL;
}

char *__wrap_strdup(const char *text) { return granted() ? counted(__real_strdup(text)) : NULL; }

void *__wrap_realloc(void *block, size_t size) {
    if (!granted())
        return NULL;
    heap.live_bytes -= (long)malloc_usable_size(block);
    return counted(__real_realloc(block, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    int error = granted() ? __real_posix_memalign(block, alignment, size) : ENOMEM;
    if (!error)
        counted(*block);
    return error;
}

void __wrap_free(void *block) {
    heap.live_bytes -= (long)malloc_usable_size(block);
    __real_free(block);
}
