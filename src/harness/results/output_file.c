#include "harness/results/output_file.h"

#include "base/draft.h"
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/op.h>
#include <unistd.h>

static bool is_open_as(const char *path, FILE *stream) {
    tgi_file_facts named, open;
    return tgi_facts_of(NULL, path, &named) && tgi_facts_of_open(fileno(stream), &open) &&
           named.number != 0 && named.volume == open.volume && named.number == open.number;
}

/* /dev/stdout may lead to a plain file, which the shell holds open and may be appending to. */
static FILE *own_stream(const char *path) {
    return is_open_as(path, stdout) ? stdout : is_open_as(path, stderr) ? stderr : NULL;
}

bool tgh_is_stream(const char *path) {
    tgi_file_facts facts;
    return own_stream(path) || (tgi_facts_of(NULL, path, &facts) && !facts.is_plain && !facts.is_folder);
}

/* These are false, with errno, on failure. */

static bool put(FILE *file, const char *text) { return fputs(text, file) >= 0 && fflush(file) == 0; }

static bool write_in_place(const char *path, const char *text) {
    if (own_stream(path))
        return put(own_stream(path), text);
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    bool written = put(file, text);
    return fclose(file) == 0 && written;
}

static bool write_draft(const char *draft, const char *replaced, const char *text) {
    FILE *file = tgi_open_draft(draft, replaced);
    if (!file)
        return false;
    bool written = put(file, text);
    return tgi_close_draft(file) && written;
}

static bool write_and_rename(const char *path, const char *text) {
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%d.part", path, (int)getpid());
    if (write_draft(draft, path, text) && tgi_rename_over(NULL, draft, path))
        return true;
    int cause = errno;
    tgi_remove_file(NULL, draft);
    errno = cause;
    return false;
}

static bool write_file(const char *path, const char *text) {
    char target[PATH_MAX];
    if (tgh_is_stream(path))
        return write_in_place(path, text);
    if (tgi_exists(path)) /* rename alone would replace a link, or a read-only file */
        return tgi_real_path(path, target) && tgi_may_write(target) && write_and_rename(target, text);
    bool is_dangling_link = tgi_is_link(path);
    return is_dangling_link ? write_in_place(path, text) : write_and_rename(path, text);
}

tg_status tgh_replace_file(const char *path, const char *text) {
    return write_file(path, text) ? TG_OK : tg_fail(TG_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}
