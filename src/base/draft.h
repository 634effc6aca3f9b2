/* A file that is written beside another, and then renamed over it. Inline, because the harness uses it too
 * and the library exports only tg_*. Both functions leave errno after a failure. */
#ifndef TILEGYM_BASE_DRAFT_H
#define TILEGYM_BASE_DRAFT_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* It gets the permissions of `replaced`, if that exists. */
static inline FILE *tgi_open_draft(const char *path, const char *replaced) {
    unlink(path); /* a writer that was killed may have left it */
    FILE *file = fopen(path, "wxe");
    struct stat old;
    if (file && stat(replaced, &old) == 0)
        fchmod(fileno(file), old.st_mode & ACCESSPERMS);
    return file;
}

/* True if all that was written is on the disk. */
static inline bool tgi_close_draft(FILE *file) {
    bool written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    return fclose(file) == 0 && written;
}

#endif
