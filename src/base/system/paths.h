/* Paths as text. They are UTF-8, and those that this layer gives have forward slashes on Windows too. */
#ifndef TILEGYM_BASE_SYSTEM_PATHS_H
#define TILEGYM_BASE_SYSTEM_PATHS_H

#include "base/system/names.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

static inline bool tgi_is_separator(char letter) { return letter && strchr(TGI_SEPARATORS, letter); }

/* The whole path, if it has one part only. */
static inline const char *tgi_last_part(const char *path) {
    const char *part = path + strlen(path);
    while (part > path && !tgi_is_separator(part[-1]))
        part--;
    return part;
}

/* Drops the last part of a path; false if it has one part only. */
static inline bool tgi_path_up(char *path) {
    size_t length = (size_t)(tgi_last_part(path) - path);
    if (length > 0)
        path[length - 1] = '\0';
    return length > 0;
}

#endif
