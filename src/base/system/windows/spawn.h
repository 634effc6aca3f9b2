/* Starts another program. It, and all that it starts, ends no later than this process does. */
#ifndef TILEGYM_BASE_SYSTEM_WINDOWS_SPAWN_H
#define TILEGYM_BASE_SYSTEM_WINDOWS_SPAWN_H

#include "base/system/windows/wide.h"

typedef struct tgi_child {
    const char *const *arguments; /* the program's path first, NULL last; no shell reads them */
    const char *const *settings;  /* "NAME=value", over `environment`; NULL last, or NULL */
    char *const *environment;
    int files[3]; /* its stdin, stdout and stderr. It inherits nothing else */

    HANDLE process, job;
} tgi_child;

/* False, with GetLastError(), if it does not start. */
bool tgi_spawn(tgi_child *child);
/* Ends whatever is left of it, and gives its exit code. */
DWORD tgi_reap(tgi_child *child);
/* "Access violation", for an exit code that an exception left; else NULL. It lasts until this thread asks
 * again. */
const char *tgi_describe_crash(DWORD exit_code);

#endif
