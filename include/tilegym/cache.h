/* tilegym for tools: the folder of compiled GPU kernels. See docs/cache.md.
 *
 * Each function reads TILEGYM_CACHE_DIR and TILEGYM_CACHE_LIMIT anew, and is safe while other threads and
 * processes use the folder. A folder that is not there yet is an empty cache. One that other users can write
 * is TG_ERR_IO. */
#ifndef TILEGYM_CACHE_H
#define TILEGYM_CACHE_H

#include <tilegym/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TG_CACHE_UNLIMITED UINT64_MAX

typedef struct tg_cache_summary {
    char folder[4096];
    uint64_t entries, bytes;
    uint64_t limit; /* in bytes */
    bool writable;
    uint64_t reserved[4];
} tg_cache_summary;

TG_API tg_status tg_cache_summarise(tg_cache_summary *summary);

typedef struct tg_cache_entry {
    char key[65];      /* as in tg_kernel_report */
    uint64_t bytes;    /* of the file */
    int64_t last_used; /* in seconds since 1970 */
    char fault[128];   /* why it would not be loaded; if this is not empty, the rest is */
    char label[256];   /* "softmax<1, 4096>(bf16, bf16)" */
    char compiler[64]; /* "NVRTC 13.0" */
    tg_toolchain toolchain;
    int32_t arch; /* as in tg_target */
    uint64_t reserved[4];
} tg_cache_entry;

/* Reads and checks every entry, the most recently used first. The entry is valid during the visit. */
TG_API tg_status tg_cache_list(void (*visit)(const tg_cache_entry *entry, void *context), void *context);
/* TG_ERR_NOT_FOUND unless the cache holds a sound entry of that key. */
TG_API tg_status tg_cache_find(const char *key, tg_cache_entry *entry);

/* Removes damaged entries and abandoned writes, then the least recently used entries until at most `bytes`
 * are left. Files that are not the cache's own stay. */
TG_API tg_status tg_cache_prune(uint64_t bytes);

/* Reads a size as TILEGYM_CACHE_LIMIT has it: "4096", "64K", "500M", "2G" (powers of 1024), or "none". */
TG_API tg_status tg_cache_parse_size(const char *text, uint64_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
