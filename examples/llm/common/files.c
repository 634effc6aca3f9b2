#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ||
           fail("the path of %s is too long", name);
}

bool file_exists(const char *folder, const char *name) {
    char path[PATH_MAX];
    return join(path, folder, name) && lstat(path, &(struct stat){0}) == 0;
}

static bool map_open_file(int file, const char *path, span *contents) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return fail("%s is not a plain file", path);
    if (status.st_size == 0)
        return fail("%s is empty", path);
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return fail("cannot map %s: %s", path, strerror(errno));
    *contents = (span){data, (size_t)status.st_size};
    return true;
}

bool map_file(const char *folder, const char *name, span *contents) {
    *contents = (span){0};
    char path[PATH_MAX];
    if (!join(path, folder, name))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fail("cannot open %s: %s", path, strerror(errno));
    bool ok = map_open_file(file, path, contents);
    close(file);
    static const char lfs[] = "version https://git-lfs";
    if (ok && contents->size >= strlen(lfs) && memcmp(contents->at, lfs, strlen(lfs)) == 0) {
        unmap_file(*contents);
        *contents = (span){0};
        return fail("%s is only a Git LFS pointer; run: git lfs pull", path);
    }
    return ok;
}

void unmap_file(span contents) {
    if (contents.at)
        munmap((void *)contents.at, contents.size);
}
