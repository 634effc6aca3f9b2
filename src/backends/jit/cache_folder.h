/* The cache's folder: where it is, whom it trusts, and how files come and go. It takes no locks: a file
 * appears whole, by rename, and any file may vanish at any time. */
#ifndef TILEGYM_BACKENDS_JIT_CACHE_FOLDER_H
#define TILEGYM_BACKENDS_JIT_CACHE_FOLDER_H

#include "base/files.h"
#include "base/sha256.h"

#include <tilegym/cache.h>

/* All access goes through it, so the folder that was checked is the one that is used. */
typedef tgi_folder tgi_cache_folder;

/* Without `create`, a folder that is not there is TG_ERR_NOT_FOUND. Close it whatever the result. */
tg_status tgi_cache_open(tgi_cache_folder *folder, bool create);
void tgi_cache_close(tgi_cache_folder *folder);

/* TILEGYM_CACHE_LIMIT. If that is malformed, this fails and gives the default. */
tg_status tgi_cache_limit(uint64_t *bytes);

typedef struct tgi_cache_file {
    char key[TGI_SHA256_DIGITS + 1];
    uint64_t bytes;
    struct timespec last_used;
} tgi_cache_file;

/* The caller frees *data. TG_ERR_NOT_FOUND if there is no such file; TG_ERR_IO says why one is not read. */
tg_status tgi_cache_read(const tgi_cache_folder *folder, const char *key, char **data, tgi_cache_file *file);
tg_status tgi_cache_write(const tgi_cache_folder *folder, const char *key, const void *data, size_t size);
void tgi_cache_mark_used(const tgi_cache_folder *folder, const char *key);
tg_status tgi_cache_remove(const tgi_cache_folder *folder, const char *key);

/* The entries' files, the most recently used first. The caller frees them. */
tg_status tgi_cache_scan(const tgi_cache_folder *folder, tgi_cache_file **files, size_t *count);
/* Removes abandoned writes, and the least recently used entries past `bytes`. */
tg_status tgi_cache_shrink(const tgi_cache_folder *folder, uint64_t bytes);

#endif
