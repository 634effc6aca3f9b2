#include "base/files.h"

#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <tilegym/op.h>
#include <unistd.h>

const char *tgi_setting(const char *name) {
    size_t length = strlen(name);
    for (char *const *each = tgi_environment(); *each; each++)
        if (**each == *name && strncmp(*each, name, length) == 0 && (*each)[length] == '=')
            return (*each)[length + 1] && !getauxval(AT_SECURE) ? *each + length + 1 : NULL;
    return NULL;
}

bool tgi_path_up(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

char *tgi_read_all(int file, size_t limit, size_t *size) {
    char *data = NULL;
    size_t capacity = 0;
    for (*size = 0;;) {
        if (*size == capacity) {
            capacity = capacity ? 2 * capacity : 65536;
            capacity = capacity > limit ? limit + 1 : capacity;
            char *grown = realloc(data, capacity + 1);
            if (!grown)
                break;
            data = grown;
        }
        ssize_t count = TEMP_FAILURE_RETRY(read(file, data + *size, capacity - *size));
        if (count < 0)
            break;
        if (count == 0) {
            data[*size] = '\0';
            return data;
        }
        *size += (size_t)count;
        if (*size > limit) {
            errno = EFBIG;
            break;
        }
    }
    free(data);
    return NULL;
}

static tg_status read_plain_file(int file, size_t limit, char **data, size_t *size) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return tg_fail(TG_ERR_IO, "it is not a plain file");
    errno = EFBIG;
    if ((size_t)status.st_size <= limit && (*data = tgi_read_all(file, limit, size)))
        return TG_OK;
    return errno == EFBIG ? tg_fail(TG_ERR_IO, "it is over the limit of %zu MB", limit >> 20)
                          : tg_fail(TG_ERR_IO, "it cannot be read: %m");
}

tg_status tgi_read_file(const char *path, size_t limit, char **data, size_t *size) {
    *data = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return tg_fail(errno == ENOENT ? TG_ERR_NOT_FOUND : TG_ERR_IO, "it cannot be opened: %m");
    tg_status status = read_plain_file(file, limit, data, size);
    close(file);
    return status;
}

bool tgi_write_all(int file, const void *data, size_t size) {
    /* Writing past this limit raises a signal that would end the caller's program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(file, (const char *)data + done, size - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static int remove_visited(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

void tgi_remove_folder(const char *path) { nftw(path, remove_visited, 8, FTW_DEPTH | FTW_PHYS); }
