#include "backends/jit/cache_folder.h"

#include "base/system/machine.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
        root = tgi_setting(TGI_HOME_VARIABLE);
        below = TGI_CACHE_BELOW_HOME;
    }
    if (!root)
        return tg_fail(TG_ERR_IO,
                       "there is no cache folder: TILEGYM_CACHE_DIR, XDG_CACHE_HOME and " TGI_HOME_VARIABLE
                       " are unset");
    if (!tgi_format(path, PATH_MAX, "%s%s", root, below))
        return tg_fail(TG_ERR_IO, "the cache folder's path is longer than %d bytes", PATH_MAX - 1);
    return TG_OK;
}

/* ---- The folder ---- */

/* An entry is code that will run, so only this user and root may have had a hand in it. */
static tg_status check_writers(int file) {
    char how[320];
    return tgi_others_can_write(file, how, sizeof how)
               ? tg_fail(TG_ERR_IO, "other users can write it (%s)", how)
               : TG_OK;
}

tg_status tgi_cache_open(tgi_cache_folder *folder, bool create) {
    folder->descriptor = -1;
    folder->path[0] = '\0';
    if (choose_path(folder->path) != TG_OK)
        return TG_ERR_IO;
    if (create && !tgi_make_folders(folder->path))
        return tg_fail(TG_ERR_IO, "cannot make the cache folder %s: %m", folder->path);
    if (!tgi_open_folder(folder))
        return tg_fail(errno == ENOENT && !create ? TG_ERR_NOT_FOUND : TG_ERR_IO,
                       "cannot open the cache folder %s: %m", folder->path);
    if (check_writers(folder->descriptor) != TG_OK)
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

static tgi_cache_file describe_file(const char *key, const tgi_file_facts *facts) {
    tgi_cache_file file = {.bytes = facts->bytes, .last_used = facts->written};
    tgi_format(file.key, sizeof file.key, "%s", key);
    return file;
}

static tg_status read_checked(int descriptor, const char *key, char **data, tgi_cache_file *file) {
    tgi_file_facts facts;
    if (!tgi_facts_of_open(descriptor, &facts) || !facts.is_plain || facts.bytes > LARGEST_ENTRY)
        return tg_fail(TG_ERR_IO, "it is not a kernel's file");
    *file = describe_file(key, &facts);
    if (check_writers(descriptor) != TG_OK)
        return TG_ERR_IO;
    size_t size = 0;
    *data = tgi_read_all(descriptor, LARGEST_ENTRY, &size);
    file->bytes = size;
    return *data ? TG_OK : tg_fail(TG_ERR_IO, "it cannot be read: %m");
}

tg_status tgi_cache_read(const tgi_cache_folder *folder, const char *key, char **data, tgi_cache_file *file) {
    int descriptor = tgi_open_to_read(folder, entry_name(key).text);
    if (descriptor < 0)
        return tg_fail(errno == ENOENT ? TG_ERR_NOT_FOUND : TG_ERR_IO, "it cannot be opened: %m");
    tg_status status = read_checked(descriptor, key, data, file);
    close(descriptor);
    return status;
}

/* There is no fsync: after a power cut the checksum finds what was lost. */
tg_status tgi_cache_write(const tgi_cache_folder *folder, const char *key, const void *data, size_t size) {
    file_name partial;
    tgi_format(partial.text, sizeof partial.text, "%s" PARTIAL_SUFFIX "%016" PRIx64, key, tgi_unique_bits());

    int file = tgi_create_file(folder, partial.text, 0644);
    bool written = file >= 0 && tgi_write_all(file, data, size);
    if (file >= 0 && close(file) != 0)
        written = false;
    if (written && tgi_rename_over(folder, partial.text, entry_name(key).text))
        return TG_OK;
    tg_status status = tg_fail(TG_ERR_IO, "cannot write to the cache folder %s: %m", folder->path);
    if (file >= 0)
        tgi_remove_file(folder, partial.text);
    return status;
}

/* The time of change, because many file systems keep no time of access. A read-only cache needs neither. */
void tgi_cache_mark_used(const tgi_cache_folder *folder, const char *key) {
    tgi_touch(folder, entry_name(key).text);
}

tg_status tgi_cache_remove(const tgi_cache_folder *folder, const char *key) {
    file_name name = entry_name(key);
    if (!tgi_remove_file(folder, name.text) && errno != ENOENT)
        return tg_fail(TG_ERR_IO, "cannot remove %s/%s: %m", folder->path, name.text);
    return TG_OK;
}

/* ---- All files ---- */

/* What follows the key in a file's name; "" if it does not begin with one. */
static const char *suffix_of(const char *name) {
    return strspn(name, "0123456789abcdef") == TGI_SHA256_DIGITS ? name + TGI_SHA256_DIGITS : "";
}

static int newest_first(const void *left, const void *right) {
    struct timespec a = ((const tgi_cache_file *)left)->last_used,
                    b = ((const tgi_cache_file *)right)->last_used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec > b.tv_sec ? -1 : 1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

typedef struct scan {
    const tgi_cache_folder *folder;
    tgi_cache_file *files; /* NULL once memory has run out */
    size_t count, capacity;
} scan;

static void add_if_entry(const char *name, void *context) {
    scan *found = context;
    tgi_file_facts facts;
    if (strcmp(suffix_of(name), ENTRY_SUFFIX) != 0 || !tgi_facts_of(found->folder, name, &facts) ||
        facts.is_folder)
        return;
    if (found->files && found->count == found->capacity) {
        tgi_cache_file *larger = realloc(found->files, (found->capacity *= 2) * sizeof *larger);
        if (!larger)
            free(found->files);
        found->files = larger;
    }
    if (found->files)
        found->files[found->count++] = describe_file(name, &facts);
}

tg_status tgi_cache_scan(const tgi_cache_folder *folder, tgi_cache_file **files, size_t *count) {
    enum { AT_FIRST = 256 };
    scan found = {folder, calloc(AT_FIRST, sizeof **files), .capacity = AT_FIRST};
    bool is_listed = tgi_list_folder(folder, ".", add_if_entry, &found);
    *files = found.files;
    *count = found.files ? found.count : 0;
    if (!is_listed)
        return tg_fail(TG_ERR_IO, "cannot list the cache folder %s: %m", folder->path);
    if (!*files)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "out of memory while listing %s", folder->path);
    qsort(*files, *count, sizeof **files, newest_first);
    return TG_OK;
}

static void remove_if_abandoned(const char *name, void *folder) {
    tgi_file_facts facts;
    if (strncmp(suffix_of(name), PARTIAL_SUFFIX, strlen(PARTIAL_SUFFIX)) == 0 &&
        tgi_facts_of(folder, name, &facts) && time(NULL) - facts.written.tv_sec > ABANDONED_AFTER_SECONDS)
        tgi_remove_file(folder, name);
}

tg_status tgi_cache_shrink(const tgi_cache_folder *folder, uint64_t bytes) {
    tgi_list_folder(folder, ".", remove_if_abandoned, (void *)folder);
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
