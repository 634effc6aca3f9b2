#include "base/files.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

const char *tgi_setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool tgi_path_up(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

char *tgi_read_all(int file, size_t *size) {
    char *data = NULL;
    size_t capacity = 0;
    for (*size = 0;;) {
        if (*size == capacity) {
            capacity = capacity ? 2 * capacity : 65536;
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
    }
    free(data);
    return NULL;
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
