#include "harness/results.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilegym/op.h>
#include <unistd.h>

static bool write_text(const char *path, const char *mode, const char *text) {
    FILE *file = fopen(path, mode);
    if (!file)
        return false;
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

static bool write_and_rename(const char *path, const char *text) {
    char target[PATH_MAX], draft[PATH_MAX + 32];
    if (realpath(path, target)) /* a link keeps pointing at the result */
        path = target;
    snprintf(draft, sizeof draft, "%s.%d.part", path, (int)getpid());
    if (write_text(draft, "wx", text) && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

tg_status tgh_replace_file(const char *path, const char *text) {
    struct stat info;
    bool is_stream = stat(path, &info) == 0 && !S_ISREG(info.st_mode);
    if (is_stream ? write_text(path, "w", text) : write_and_rename(path, text))
        return TG_OK;
    return tg_fail(TG_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}
