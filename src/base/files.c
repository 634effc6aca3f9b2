#include "base/files.h"

#include "base/system/machine.h"
#include "base/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/op.h>
#include <unistd.h>

enum { LARGEST_TRANSFER = 1 << 30 }; /* Windows counts one in 32 bits */

static unsigned one_transfer(size_t bytes) {
    return bytes < LARGEST_TRANSFER ? (unsigned)bytes : LARGEST_TRANSFER;
}

const char *tgi_setting(const char *name) {
    size_t length = strlen(name);
    for (char *const *each = tgi_environment(); *each; each++)
        if (tgi_is_variable(*each, name, length))
            return (*each)[length + 1] && !tgi_is_privileged() ? *each + length + 1 : NULL;
    return NULL;
}

tg_status tgi_make_temporary_folder(char path[PATH_MAX]) {
    errno = ENAMETOOLONG;
    if (tgi_format(path, PATH_MAX, "%s/tilegym-XXXXXX", tgi_temporary_folder()) &&
        tgi_make_unique_folder(path))
        return TG_OK;
    return tg_fail(TG_ERR_IO, "cannot make a folder in %s (set " TGI_TEMPORARY_VARIABLE "): %m",
                   tgi_temporary_folder());
}

static bool make_if_absent(const char *path) {
    return tgi_exists(path) || tgi_make_folder(path) || errno == EEXIST;
}

bool tgi_make_folders(const char *path) {
    char parent[PATH_MAX];
    if (make_if_absent(path))
        return true;
    return errno == ENOENT && tgi_format(parent, sizeof parent, "%s", path) && tgi_path_up(parent) &&
           tgi_make_folders(parent) && make_if_absent(path);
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
        ssize_t count = TEMP_FAILURE_RETRY(read(file, data + *size, one_transfer(capacity - *size)));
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
    tgi_file_facts facts;
    if (!tgi_facts_of_open(file, &facts) || !facts.is_plain)
        return tg_fail(TG_ERR_IO, "it is not a plain file");
    errno = EFBIG;
    if (facts.bytes <= limit && (*data = tgi_read_all(file, limit, size)))
        return TG_OK;
    return errno == EFBIG ? tg_fail(TG_ERR_IO, "it is over the limit of %zu MB", limit >> 20)
                          : tg_fail(TG_ERR_IO, "it cannot be read: %m");
}

tg_status tgi_read_file(const char *path, size_t limit, char **data, size_t *size) {
    *data = NULL;
    int file = tgi_open_to_read(NULL, path);
    if (file < 0)
        return tg_fail(errno == ENOENT ? TG_ERR_NOT_FOUND : TG_ERR_IO, "it cannot be opened: %m");
    tg_status status = read_plain_file(file, limit, data, size);
    close(file);
    return status;
}

bool tgi_write_all(int file, const void *data, size_t size) {
    /* Writing past this limit raises a signal that would end the caller's program. */
    if (size > tgi_largest_file()) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(file, (const char *)data + done, one_transfer(size - done)));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

tg_status tgi_write_file(const char *path, const void *data, size_t size) {
    int file = tgi_create_file(NULL, path, 0600);
    bool written = file >= 0 && tgi_write_all(file, data, size);
    tg_status status = written ? TG_OK : tg_fail(TG_ERR_IO, "cannot write %s: %m", path);
    if (file >= 0)
        close(file);
    return status;
}
