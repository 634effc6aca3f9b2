#include "backends/jit/cache_folder.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <tilegym/op.h>
#include <time.h>
#include <unistd.h>

#define ENTRY_SUFFIX ".kernel"
#define PARTIAL_SUFFIX ".partial-"
#define DEFAULT_LIMIT (UINT64_C(1) << 30)
enum { LARGEST_ENTRY = 1 << 28, ABANDONED_AFTER_SECONDS = 600 };

/* ---- Settings ---- */

tg_status tg_cache_parse_size(const char *text, uint64_t *bytes) {
    if (!text || !bytes)
        return tg_fail(TG_ERR_ARGUMENT, "tg_cache_parse_size: an argument is NULL");
    if (strcmp(text, "none") == 0) {
        *bytes = TG_CACHE_UNLIMITED;
        return TG_OK;
    }
    static const char *const units[] = {"", "K", "M", "G"};
    size_t digits = strspn(text, "0123456789");
    uint64_t count = strtoull(text, NULL, 10);
    for (int i = 0; i < 4 && digits > 0; ++i)
        if (strcasecmp(text + digits, units[i]) == 0 && count < UINT64_MAX >> 10 * i) {
            *bytes = count << 10 * i;
            return TG_OK;
        }
    return tg_fail(TG_ERR_ARGUMENT, "expected a size such as 4096, 64K, 500M, 2G or none, got \"%s\"", text);
}

tg_status tgi_cache_limit(uint64_t *bytes) {
    const char *text = tgi_setting("TILEGYM_CACHE_LIMIT");
    *bytes = DEFAULT_LIMIT;
    if (text && tg_cache_parse_size(text, bytes) != TG_OK)
        return tg_fail(TG_ERR_ARGUMENT, "TILEGYM_CACHE_LIMIT: %s", tg_last_error());
    return TG_OK;
}

static tg_status choose_path(char path[PATH_MAX]) {
    const char *root = tgi_setting("TILEGYM_CACHE_DIR"), *below = "";
    const char *xdg = tgi_setting("XDG_CACHE_HOME");
    if (!root && xdg && xdg[0] == '/') {
        root = xdg;
        below = "/tilegym";
    } else if (!root) {
        root = tgi_setting("HOME");
        below = "/.cache/tilegym";
    }
    if (!root)
        return tg_fail(TG_ERR_IO,
                       "there is no cache folder: TILEGYM_CACHE_DIR, XDG_CACHE_HOME and HOME are unset");
    if (!tgi_format(path, PATH_MAX, "%s%s", root, below))
        return tg_fail(TG_ERR_IO, "the cache folder's path is longer than %d bytes", PATH_MAX - 1);
    return TG_OK;
}

/* ---- The folder ---- */

/* An entry is code that will run, so only this user and root may have had a hand in it. */
static tg_status check_writers(const struct stat *status) {
    if (status->st_uid != geteuid() && status->st_uid != 0)
        return tg_fail(TG_ERR_IO, "other users can write it (it belongs to user %u)", status->st_uid);
    if (status->st_mode & (S_IWGRP | S_IWOTH))
        return tg_fail(TG_ERR_IO, "other users can write it (its mode is %o; try chmod go-w)",
                       status->st_mode & ALLPERMS);
    return TG_OK;
}

static bool make_folder(const char *path) {
    return eaccess(path, F_OK) == 0 || mkdir(path, 0755) == 0 || errno == EEXIST;
}

/* As mkdir -p; false with errno. */
static bool make_folders(char *path) {
    bool made = true;
    for (char *slash = strchr(path + 1, '/'); slash && made; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        made = make_folder(path);
        *slash = '/';
    }
    return made && make_folder(path);
}

tg_status tgi_cache_open(tgi_cache_folder *folder, bool create) {
    folder->descriptor = -1;
    folder->path[0] = '\0';
    if (choose_path(folder->path) != TG_OK)
        return TG_ERR_IO;
    if (create && !make_folders(folder->path))
        return tg_fail(TG_ERR_IO, "cannot make the cache folder %s: %m", folder->path);
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder->descriptor < 0 || fstat(folder->descriptor, &status) != 0)
        return tg_fail(errno == ENOENT && !create ? TG_ERR_NOT_FOUND : TG_ERR_IO,
                       "cannot open the cache folder %s: %m", folder->path);
    if (check_writers(&status) != TG_OK)
        return tg_fail(TG_ERR_IO, "the cache folder %s is not used: %s", folder->path, tg_last_error());
    return TG_OK;
}

void tgi_cache_close(tgi_cache_folder *folder) {
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    folder->descriptor = -1;
}

/* ---- One file ---- */

typedef struct file_name {
    char text[128];
} file_name;

static file_name entry_name(const char *key) {
    file_name name;
    tgi_format(name.text, sizeof name.text, "%s" ENTRY_SUFFIX, key);
    return name;
}

static tgi_cache_file describe_file(const char *key, const struct stat *status) {
    tgi_cache_file file = {.bytes = (uint64_t)status->st_size, .last_used = status->st_mtim};
    tgi_format(file.key, sizeof file.key, "%s", key);
    return file;
}

static tg_status read_checked(int descriptor, const char *key, char **data, tgi_cache_file *file) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_ENTRY)
        return tg_fail(TG_ERR_IO, "it is not a kernel's file");
    *file = describe_file(key, &status);
    if (check_writers(&status) != TG_OK)
        return TG_ERR_IO;
    size_t size = 0;
    *data = tgi_read_all(descriptor, LARGEST_ENTRY, &size);
    file->bytes = size;
    return *data ? TG_OK : tg_fail(TG_ERR_IO, "it cannot be read: %m");
}

tg_status tgi_cache_read(const tgi_cache_folder *folder, const char *key, char **data, tgi_cache_file *file) {
    /* Without O_NONBLOCK, a pipe of this name would hang the program. */
    int descriptor = openat(folder->descriptor, entry_name(key).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return tg_fail(errno == ENOENT ? TG_ERR_NOT_FOUND : TG_ERR_IO, "it cannot be opened: %m");
    tg_status status = read_checked(descriptor, key, data, file);
    close(descriptor);
    return status;
}

/* There is no fsync: after a power cut the checksum finds what was lost. */
tg_status tgi_cache_write(const tgi_cache_folder *folder, const char *key, const void *data, size_t size) {
    uint64_t unique = (uint64_t)gettid(); /* alone, it may repeat across containers that share the folder */
    (void)!getrandom(&unique, sizeof unique, GRND_NONBLOCK);
    file_name partial;
    tgi_format(partial.text, sizeof partial.text, "%s" PARTIAL_SUFFIX "%016" PRIx64, key, unique);

    int file = openat(folder->descriptor, partial.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    bool written = file >= 0 && tgi_write_all(file, data, size);
    if (file >= 0 && close(file) != 0)
        written = false;
    if (written && renameat(folder->descriptor, partial.text, folder->descriptor, entry_name(key).text) == 0)
        return TG_OK;
    tg_status status = tg_fail(TG_ERR_IO, "cannot write to the cache folder %s: %m", folder->path);
    if (file >= 0)
        unlinkat(folder->descriptor, partial.text, 0);
    return status;
}

/* The time of change, because many file systems keep no time of access. A read-only cache needs neither. */
void tgi_cache_mark_used(const tgi_cache_folder *folder, const char *key) {
    utimensat(folder->descriptor, entry_name(key).text, NULL, 0);
}

tg_status tgi_cache_remove(const tgi_cache_folder *folder, const char *key) {
    file_name name = entry_name(key);
    if (unlinkat(folder->descriptor, name.text, 0) != 0 && errno != ENOENT)
        return tg_fail(TG_ERR_IO, "cannot remove %s/%s: %m", folder->path, name.text);
    return TG_OK;
}

/* ---- All files ---- */

/* What follows the key in a file's name; "" if it does not begin with one. */
static const char *suffix_of(const struct dirent *file) {
    bool has_key = strspn(file->d_name, "0123456789abcdef") == TGI_SHA256_DIGITS;
    return has_key ? file->d_name + TGI_SHA256_DIGITS : "";
}

static int is_entry(const struct dirent *file) { return strcmp(suffix_of(file), ENTRY_SUFFIX) == 0; }

static int is_partial(const struct dirent *file) {
    return strncmp(suffix_of(file), PARTIAL_SUFFIX, strlen(PARTIAL_SUFFIX)) == 0;
}

static int newest_first(const void *left, const void *right) {
    struct timespec a = ((const tgi_cache_file *)left)->last_used,
                    b = ((const tgi_cache_file *)right)->last_used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec > b.tv_sec ? -1 : 1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

tg_status tgi_cache_scan(const tgi_cache_folder *folder, tgi_cache_file **files, size_t *count) {
    struct dirent **names = NULL;
    *files = NULL;
    *count = 0;
    int found = scandirat(folder->descriptor, ".", &names, is_entry, NULL);
    if (found < 0)
        return tg_fail(TG_ERR_IO, "cannot list the cache folder %s: %m", folder->path);
    *files = calloc((size_t)found + 1, sizeof **files);
    for (int i = 0; i < found; ++i) {
        struct stat status;
        if (*files && fstatat(folder->descriptor, names[i]->d_name, &status, 0) == 0 &&
            !S_ISDIR(status.st_mode))
            (*files)[(*count)++] = describe_file(names[i]->d_name, &status);
        free(names[i]);
    }
    free((void *)names);
    if (!*files)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "out of memory while listing %s", folder->path);
    qsort(*files, *count, sizeof **files, newest_first);
    return TG_OK;
}

static void remove_abandoned_writes(const tgi_cache_folder *folder) {
    struct dirent **names = NULL;
    int found = scandirat(folder->descriptor, ".", &names, is_partial, NULL);
    for (int i = 0; i < found; ++i) {
        struct stat status;
        if (fstatat(folder->descriptor, names[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS)
            unlinkat(folder->descriptor, names[i]->d_name, 0);
        free(names[i]);
    }
    free((void *)names);
}

tg_status tgi_cache_shrink(const tgi_cache_folder *folder, uint64_t bytes) {
    remove_abandoned_writes(folder);
    tgi_cache_file *files = NULL;
    size_t count = 0;
    uint64_t total = 0;
    tg_status status = tgi_cache_scan(folder, &files, &count);
    for (size_t i = 0; i < count && status == TG_OK; ++i) {
        total += files[i].bytes;
        if (total > bytes)
            status = tgi_cache_remove(folder, files[i].key);
    }
    free(files);
    return status;
}
