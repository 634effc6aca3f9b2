#include "base/system/windows/libc.h"

#include "base/system/windows/wide.h"

#include <stdlib.h>
#include <string.h>

char *tgi_stpcpy(char *to, const char *from) {
    size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

char *tgi_strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *tgi_strsep(char **rest, const char *separators) {
    char *first = *rest;
    *rest = first ? strpbrk(first, separators) : NULL;
    if (*rest)
        *(*rest)++ = '\0';
    return first;
}

void *tgi_memmem(const void *within, size_t size, const void *wanted, size_t wanted_size) {
    for (const char *at = within; size >= wanted_size && size > 0; at++, size--)
        if (*at == *(const char *)wanted && memcmp(at, wanted, wanted_size) == 0)
            return (void *)at;
    return NULL;
}

/* _wputenv_s changes both the C library's copy of the environment and the system's. */
int tgi_setenv(const char *name, const char *value, int replaces) {
    wchar_t *wide_name = tgi_widen(name), *wide_value = tgi_widen(value);
    bool is_set = wide_name && wide_value &&
                  ((!replaces && GetEnvironmentVariableW(wide_name, NULL, 0)) ||
                   _wputenv_s(wide_name, wide_value) == 0);
    free(wide_name);
    free(wide_value);
    return is_set ? 0 : -1;
}
