/* Settings, paths and whole files. */
#ifndef TILEGYM_BASE_FILES_H
#define TILEGYM_BASE_FILES_H

#include "base/system/disk.h"
#include "base/text.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* An environment variable; NULL if it is unset or empty, or the program is set-uid. */
const char *tgi_setting(const char *name);
static inline const char *tgi_temporary_folder(void) {
    const char *folder = tgi_setting(TGI_TEMPORARY_VARIABLE);
    return folder ? folder : TGI_TEMPORARY_FOLDER;
}
/* A new one, within that. The caller removes it. */
tg_status tgi_make_temporary_folder(char path[PATH_MAX]);
/* As mkdir -p; false with errno. */
bool tgi_make_folders(const char *path);

/* The rest of a file or pipe, with a zero after it; the caller frees it. NULL, with errno, on failure: EFBIG
 * if there is more than `limit` bytes. */
char *tgi_read_all(int file, size_t limit, size_t *size);
/* The same by its path, for a plain file: a pipe or a device might keep the program waiting. The limit is in
 * whole megabytes. TG_ERR_NOT_FOUND or TG_ERR_IO says why not, in a clause that begins with "it". */
tg_status tgi_read_file(const char *path, size_t limit, char **data, size_t *size);
/* False, with errno, on failure. For a new file. */
bool tgi_write_all(int file, const void *data, size_t size);
/* A new file, for this user alone. */
tg_status tgi_write_file(const char *path, const void *data, size_t size);

#endif
