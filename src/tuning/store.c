/* Readers take no lock on the file, since it is replaced whole, by rename. A writer locks a file beside it,
 * and reads it again before adding its entry. */
#include "tuning/store.h"

#include "backends/jit/cache_folder.h"
#include "base/draft.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "tuning/format.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/tune.h>

enum { LARGEST_FILE = 1 << 26, SUFFIX_ROOM = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these three */
static tgi_tuned_list from_file, unsaved;
static tgi_file_facts file_as_read;

/* Empty if there is to be no file. */
static tg_status find_path(char path[PATH_MAX], bool create_folder) {
    const char *named = tgi_setting("TILEGYM_TUNING_FILE");
    char spelt[PATH_MAX] = "";
    *path = '\0';
    if (named && strcmp(named, "none") == 0)
        return TG_OK;
    tgi_cache_folder folder = {.descriptor = -1};
    tg_status status = named ? TG_OK : tgi_cache_open(&folder, create_folder);
    tgi_cache_close(&folder);
    if (status == TG_ERR_IO)
        return status;
    if (!tgi_format(spelt, sizeof spelt, "%s%s", named ? named : folder.path, named ? "" : "/tuning.json"))
        return TGI_FAIL(TG_ERR_IO, "the tuning file's path is longer than %d bytes", PATH_MAX - 1);
    if (!tgi_real_path(spelt, path)) /* so that a link stays one, and all names of a file share its lock */
        memcpy(path, spelt, PATH_MAX);
    return TG_OK;
}

/* ---- Reading ---- */

static tg_status read_file(const char *path, tgi_tuned_list *list) {
    *list = (tgi_tuned_list){0};
    char *text = NULL;
    size_t size = 0;
    tg_status status = tgi_read_file(path, LARGEST_FILE, &text, &size);
    if (status == TG_ERR_NOT_FOUND)
        return TG_OK;
    if (status == TG_OK)
        status = tgi_tuning_parse(text, size, list);
    free(text);
    if (status != TG_OK)
        return TGI_FAIL(status, "the tuning file %s is passed over, and left as it is: %s", path,
                        tg_last_error());
    return TG_OK;
}

static bool is_unchanged(const tgi_file_facts *now, const tgi_file_facts *before) {
    return now->volume == before->volume && now->number == before->number && now->bytes == before->bytes &&
           now->changed.tv_sec == before->changed.tv_sec && now->changed.tv_nsec == before->changed.tv_nsec;
}

static void refresh(void) {
    char path[PATH_MAX];
    tgi_file_facts now;
    if (find_path(path, false) != TG_OK ||
        !tgi_facts_of(NULL, path, &now)) /* the kernel cache reports a bad folder */
        now = (tgi_file_facts){0};
    if (is_unchanged(&now, &file_as_read))
        return;
    file_as_read = now;
    tgi_tuned_free(&from_file);
    if (read_file(path, &from_file) != TG_OK)
        tgi_warn_once("%s", tg_last_error());
}

bool tgi_tuning_recall(const tgi_tuning_key *key, tgi_picks *picks) {
    pthread_mutex_lock(&lock);
    refresh();
    const tgi_tuned *found = tgi_tuned_find(&unsaved, key);
    found = found ? found : tgi_tuned_find(&from_file, key);
    if (found)
        *picks = found->picks;
    pthread_mutex_unlock(&lock);
    return found;
}

tg_status tg_tuning_file_check(char *path, size_t size) {
    char found[PATH_MAX];
    tgi_tuned_list list = {0};
    tg_status status = find_path(found, false);
    if (path)
        tgi_format(path, size, "%s", found);
    if (status == TG_OK)
        status = read_file(found, &list);
    tgi_tuned_free(&list);
    return status;
}

/* ---- Writing ---- */

/* False, with errno, on failure. */
static bool write_new_file(const char *path, const char *replaced, const tgi_tuned_list *list) {
    FILE *file = tgi_open_draft(path, replaced);
    if (!file)
        return false;
    tgi_tuning_print(file, list);
    bool could_be_read = ftell(file) <= LARGEST_FILE;
    if (!tgi_close_draft(file))
        return false;
    errno = EFBIG;
    return could_be_read;
}

static tg_status add_to_locked_file(const char *path, const tgi_tuned *entry) {
    char partial[PATH_MAX + SUFFIX_ROOM];
    tgi_format(partial, sizeof partial, "%s.partial", path);
    tgi_tuned_list list;
    TG_TRY(read_file(path, &list));
    tg_status status = tgi_tuned_put(&list, entry);
    bool may_write = tgi_may_write(path) || errno == ENOENT; /* rename alone would not ask */
    if (status == TG_OK &&
        !(may_write && write_new_file(partial, path, &list) && tgi_rename_over(NULL, partial, path))) {
        status = TGI_FAIL(TG_ERR_IO, "cannot write the tuning file %s: %m", path);
        tgi_remove_file(NULL, partial);
    }
    tgi_tuned_free(&list);
    return status;
}

static tg_status add_to_file(const char *path, const tgi_tuned *entry) {
    char lock_path[PATH_MAX + SUFFIX_ROOM];
    tgi_format(lock_path, sizeof lock_path, "%s.lock", path);
    int file = tgi_lock_file(lock_path);
    if (file < 0)
        return TGI_FAIL(TG_ERR_IO, "cannot lock %s: %m", lock_path);
    tg_status status = add_to_locked_file(path, entry);
    tgi_unlock_file(file);
    return status;
}

tg_status tgi_tuning_keep(const tgi_tuned *entry) {
    char path[PATH_MAX];
    tg_status status = find_path(path, true);
    if (status == TG_OK && *path)
        status = add_to_file(path, entry);
    pthread_mutex_lock(&lock);
    if ((status != TG_OK || !*path || tgi_tuned_find(&unsaved, &entry->key)) &&
        tgi_tuned_put(&unsaved, entry) != TG_OK)
        status = TG_ERR_OUT_OF_MEMORY;
    tgi_tuned_free(&from_file); /* a file's times are too coarse to show every change */
    file_as_read = (tgi_file_facts){0};
    pthread_mutex_unlock(&lock);
    return status;
}
