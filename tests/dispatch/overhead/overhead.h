#ifndef TILEGYM_TESTS_OVERHEAD_H
#define TILEGYM_TESTS_OVERHEAD_H

#include <tilegym/op.h>

/* One way to do the same work. `run` gives false on failure. */
typedef struct path {
    const char *name;
    bool (*run)(void);
} path;

enum { MAX_BARE_PATHS = 2 };

/* Captures the call's one kernel, and lists the ways to launch it without tilegym. Returns how many there
 * are; the first is the baseline. None means a failure, which has been printed. */
int find_bare_launches(const char *op, const tg_call *call, path *paths);

#endif
