#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char reason[4096];

bool fail(const char *format, ...) {
    char next[sizeof reason];
    va_list values;
    va_start(values, format);
    vsnprintf(next, sizeof next, format, values);
    va_end(values);
    memcpy(reason, next, strlen(next) + 1);
    return false;
}

const char *failure(void) { return reason; }

bool fail_in(const char *name) { return fail("%s: %s", name, reason); }

void *or_exit(void *memory) {
    if (!memory) {
        fputs("tilegym_llm: the host is out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *allocate(size_t count, size_t size) { return or_exit(calloc(count ? count : 1, size)); }

void *grow(void *list, size_t count, size_t size) {
    bool is_full = (count & (count - 1)) == 0; /* the room doubles */
    return is_full ? or_exit(reallocarray(list, count ? 2 * count : 1, size)) : list;
}
