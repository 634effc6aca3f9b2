#include "base/system/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int at(const tgi_folder *within) { return within ? within->descriptor : AT_FDCWD; }

bool tgi_open_folder(tgi_folder *folder) {
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder->descriptor >= 0;
}

int tgi_open_to_read(const tgi_folder *within, const char *name) {
    return openat(at(within), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int tgi_create_file(const tgi_folder *within, const char *name, int mode) {
    return openat(at(within), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

bool tgi_rename_over(const tgi_folder *within, const char *from, const char *to) {
    return renameat(at(within), from, at(within), to) == 0;
}

bool tgi_remove_file(const tgi_folder *within, const char *name) {
    return unlinkat(at(within), name, 0) == 0;
}

void tgi_touch(const tgi_folder *within, const char *name) { utimensat(at(within), name, NULL, 0); }

bool tgi_list_folder(const tgi_folder *within, const char *name,
                     void (*visit)(const char *name, void *context), void *context) {
    struct dirent **entries = NULL;
    int count = scandirat(at(within), name, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            visit(entries[i]->d_name, context);
        free(entries[i]);
    }
    free((void *)entries);
    return count >= 0;
}

static bool describe(const struct stat *status, tgi_file_facts *facts) {
    *facts = (tgi_file_facts){.is_plain = S_ISREG(status->st_mode),
                              .is_folder = S_ISDIR(status->st_mode),
                              .bytes = (uint64_t)status->st_size,
                              .volume = status->st_dev,
                              .number = status->st_ino,
                              .written = status->st_mtim,
                              .changed = status->st_ctim};
    return true;
}

bool tgi_facts_of(const tgi_folder *within, const char *name, tgi_file_facts *facts) {
    struct stat status;
    return fstatat(at(within), name, &status, 0) == 0 && describe(&status, facts);
}

bool tgi_facts_of_open(int file, tgi_file_facts *facts) {
    struct stat status;
    return fstat(file, &status) == 0 && describe(&status, facts);
}

bool tgi_others_can_write(int file, char *how, size_t size) {
    struct stat status;
    if (fstat(file, &status) != 0)
        snprintf(how, size, "its mode cannot be read: %m");
    else if (status.st_uid != geteuid() && status.st_uid != 0)
        snprintf(how, size, "it belongs to user %u", status.st_uid);
    else if (status.st_mode & (S_IWGRP | S_IWOTH))
        snprintf(how, size, "its mode is %o; try chmod go-w", status.st_mode & ALLPERMS);
    else
        return false;
    return true;
}

bool tgi_sync(int file) { return fsync(file) == 0; }

int tgi_open_scratch_file(void) { return memfd_create("tilegym", MFD_CLOEXEC); }

uint64_t tgi_largest_file(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

bool tgi_may_write(const char *path) { return eaccess(path, W_OK) == 0; }

bool tgi_is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool tgi_real_path(const char *path, char real[PATH_MAX]) { return realpath(path, real); }

int tgi_create_file_like(const char *path, const char *model) {
    int file = tgi_create_file(NULL, path, DEFFILEMODE);
    struct stat old;
    if (file >= 0 && stat(model, &old) == 0)
        fchmod(file, old.st_mode & ACCESSPERMS);
    return file;
}

bool tgi_make_folder(const char *path) { return mkdir(path, 0755) == 0; }

bool tgi_make_unique_folder(char *path) { return mkdtemp(path); }

static int remove_visited(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

void tgi_remove_folder(const char *path) { nftw(path, remove_visited, 8, FTW_DEPTH | FTW_PHYS); }

int tgi_lock_file(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE);
    if (file < 0 || TEMP_FAILURE_RETRY(flock(file, LOCK_EX)) == 0)
        return file;
    close(file);
    return -1;
}

void tgi_unlock_file(int file) {
    flock(file, LOCK_UN); /* closing would not do, if another thread has forked meanwhile */
    close(file);
}
