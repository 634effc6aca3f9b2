/* A file that is written beside another, and then renamed over it. Inline, because the harness uses it too
 * and the library exports only tg_*. Both functions leave errno after a failure. */
#ifndef TILEGYM_BASE_DRAFT_H
#define TILEGYM_BASE_DRAFT_H

#include "base/system/disk.h"

#include <stdio.h>
#include <unistd.h>

/* It gets the permissions of `replaced`, if that exists. */
static inline FILE *tgi_open_draft(const char *path, const char *replaced) {
    tgi_remove_file(NULL, path); /* a writer that was killed may have left it */
    int descriptor = tgi_create_file_like(path, replaced);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

/* True if all that was written is on the disk. */
static inline bool tgi_close_draft(FILE *file) {
    bool written = fflush(file) == 0 && !ferror(file) && tgi_sync(fileno(file));
    return fclose(file) == 0 && written;
}

#endif
