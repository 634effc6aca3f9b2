/* The format of a cache entry, and what compiles and tools do with entries. */
#include "backends/jit/cache.h"

#include "backends/jit/cache_folder.h"
#include "base/log.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- The format: this header, little-endian, then the cubin. docs/cache.md describes it. ---- */

#define MAGIC "TGKERNEL"
enum { FORMAT_VERSION = 1 };

typedef struct entry_header {
    char magic[8];
    uint64_t version;
    char checksum[TGI_SHA256_DIGITS]; /* of all that follows */
    char key[TGI_SHA256_DIGITS];
    uint64_t cubin_bytes;
    int32_t toolchain, arch;
    int32_t registers, spill_bytes, stack_bytes, serialised_wgmma;
    char compiler[64], label[256];
} entry_header;
_Static_assert(sizeof(entry_header) == 496, "a change to the header needs a new FORMAT_VERSION");

typedef struct entry {
    entry_header header;
    char cubin[];
} entry;

static void compute_checksum(const entry *stored, char digest[TGI_SHA256_DIGITS + 1]) {
    size_t start = offsetof(entry_header, key);
    tgi_sha256 hash = tgi_sha256_start();
    tgi_sha256_add(&hash, (const char *)stored + start, sizeof *stored - start + stored->header.cubin_bytes);
    tgi_sha256_finish(&hash, digest);
}

static entry *encode(const tgi_unit *unit, const tgi_compiled *compiled) {
    entry *stored = malloc(sizeof *stored + compiled->cubin.size);
    if (!stored)
        return NULL;
    entry_header *header = &stored->header;
    *header = (entry_header){.version = FORMAT_VERSION,
                             .cubin_bytes = compiled->cubin.size,
                             .toolchain = (int32_t)unit->request->toolchain,
                             .arch = unit->request->arch,
                             .registers = compiled->report.registers,
                             .spill_bytes = compiled->report.spill_bytes,
                             .stack_bytes = compiled->report.stack_bytes,
                             .serialised_wgmma = compiled->report.serialised_wgmma};
    memcpy(header->magic, MAGIC, sizeof header->magic);
    memcpy(header->key, unit->key, sizeof header->key);
    tgi_format(header->compiler, sizeof header->compiler, "%s", compiled->compiler);
    tgi_format(header->label, sizeof header->label, "%s", unit->request->label);
    memcpy(stored->cubin, compiled->cubin.image, compiled->cubin.size);
    char digest[TGI_SHA256_DIGITS + 1];
    compute_checksum(stored, digest);
    memcpy(header->checksum, digest, sizeof header->checksum);
    return stored;
}

static tg_status verify(const entry *stored, const tgi_cache_file *file) {
    const entry_header *header = &stored->header;
    if (file->bytes < sizeof *header)
        return tg_fail(TG_ERR_IO, "it is cut short at %" PRIu64 " bytes", file->bytes);
    if (memcmp(header->magic, MAGIC, sizeof header->magic) != 0)
        return tg_fail(TG_ERR_IO, "it is corrupt: it does not begin with " MAGIC);
    if (header->version != FORMAT_VERSION)
        return tg_fail(TG_ERR_IO, "it has format version %" PRIu64 ", and this library reads version %d",
                       header->version, FORMAT_VERSION);
    if (header->cubin_bytes != file->bytes - sizeof *header)
        return tg_fail(TG_ERR_IO, "it is corrupt: it has %" PRIu64 " bytes of code, not %" PRIu64,
                       file->bytes - sizeof *header, header->cubin_bytes);
    char digest[TGI_SHA256_DIGITS + 1];
    compute_checksum(stored, digest);
    if (memcmp(header->checksum, digest, sizeof header->checksum) != 0)
        return tg_fail(TG_ERR_IO, "it is corrupt: its checksum is wrong");
    if (memcmp(header->key, file->key, sizeof header->key) != 0)
        return tg_fail(TG_ERR_IO, "it holds another kernel than its name says");
    return TG_OK;
}

/* A sound entry, which the caller frees; else NULL, with the reason in *status and tg_last_error(). */
static entry *read_entry(const tgi_cache_folder *folder, const char *key, tgi_cache_file *file,
                         tg_status *status) {
    char *data = NULL;
    *status = tgi_cache_read(folder, key, &data, file);
    if (*status == TG_OK)
        *status = verify((entry *)data, file);
    if (*status == TG_OK)
        return (entry *)data;
    free(data);
    return NULL;
}

/* ---- For compiles ---- */

/* The entry's memory becomes the cubin's. */
static void decode(entry *stored, tgi_compiled *compiled) {
    entry_header header = stored->header;
    *compiled =
        (tgi_compiled){.cubin = {memmove(stored, stored->cubin, header.cubin_bytes), header.cubin_bytes},
                       .report = {.registers = header.registers,
                                  .spill_bytes = header.spill_bytes,
                                  .stack_bytes = header.stack_bytes,
                                  .serialised_wgmma = header.serialised_wgmma != 0}};
    tgi_format(compiled->compiler, sizeof compiled->compiler, "%.63s", header.compiler);
}

bool tgi_cache_load(const tgi_unit *unit, tgi_compiled *compiled) {
    tgi_cache_folder folder;
    tg_status status = tgi_cache_open(&folder, false);
    if (status == TG_OK) {
        tgi_cache_file file;
        entry *stored = read_entry(&folder, unit->key, &file, &status);
        if (stored) {
            decode(stored, compiled);
            tgi_cache_mark_used(&folder, unit->key);
        } else if (status != TG_ERR_NOT_FOUND) {
            tgi_warn_once("rebuilding the cache entry %.12s in %s: %s", unit->key, folder.path,
                          tg_last_error());
        }
    } else if (status != TG_ERR_NOT_FOUND) {
        tgi_warn_once("%s; kernels are compiled in every run", tg_last_error());
    }
    tgi_cache_close(&folder);
    return status == TG_OK;
}

void tgi_cache_store(const tgi_unit *unit, const tgi_compiled *compiled) {
    entry *stored = encode(unit, compiled);
    if (!stored)
        return;
    tgi_cache_folder folder;
    uint64_t limit = 0;
    if (tgi_cache_limit(&limit) != TG_OK)
        tgi_warn_once("%s; the limit stays at %" PRIu64 " bytes", tg_last_error(), limit);
    if (tgi_cache_open(&folder, true) != TG_OK ||
        tgi_cache_write(&folder, unit->key, stored, sizeof *stored + compiled->cubin.size) != TG_OK)
        tgi_warn_once("%s; kernels are compiled in every run", tg_last_error());
    else if (tgi_cache_shrink(&folder, limit) != TG_OK)
        tgi_warn_once("the cache is over its limit: %s", tg_last_error());
    tgi_cache_close(&folder);
    free(stored);
}

/* ---- For tools ---- */

static tg_status inspect(const tgi_cache_folder *folder, tgi_cache_file file, tg_cache_entry *described) {
    *described = (tg_cache_entry){0};
    memcpy(described->key, file.key, sizeof described->key);
    tg_status status = TG_OK;
    entry *stored = read_entry(folder, described->key, &file, &status);
    described->bytes = file.bytes;
    described->last_used = file.last_used.tv_sec;
    if (!stored) {
        tgi_format(described->fault, sizeof described->fault, "%s", tg_last_error());
        return status;
    }
    tgi_format(described->label, sizeof described->label, "%.255s", stored->header.label);
    tgi_format(described->compiler, sizeof described->compiler, "%.63s", stored->header.compiler);
    described->toolchain = (tg_toolchain)stored->header.toolchain;
    described->arch = stored->header.arch;
    free(stored);
    return TG_OK;
}

typedef struct listing {
    tgi_cache_folder folder;
    tgi_cache_file *files;
    size_t count;
} listing;

/* A folder that is not there is empty. */
static tg_status open_listing(listing *list) {
    *list = (listing){0};
    tg_status status = tgi_cache_open(&list->folder, false);
    if (status == TG_OK)
        return tgi_cache_scan(&list->folder, &list->files, &list->count);
    return status == TG_ERR_NOT_FOUND ? TG_OK : status;
}

static void close_listing(listing *list) {
    tgi_cache_close(&list->folder);
    free(list->files);
}

/* Whether the folder, or the nearest one above it that exists, takes new files. */
static bool can_write(char *path) {
    while (!tgi_exists(path))
        if (!tgi_path_up(path) || !*path)
            return tgi_may_write(*path ? "." : "/");
    return tgi_may_write(path);
}

tg_status tg_cache_summarise(tg_cache_summary *summary) {
    if (!summary)
        return tg_fail(TG_ERR_ARGUMENT, "tg_cache_summarise: summary is NULL");
    listing list;
    tg_status status = open_listing(&list);
    *summary = (tg_cache_summary){.entries = list.count};
    tgi_format(summary->folder, sizeof summary->folder, "%s", list.folder.path);
    summary->writable = status == TG_OK && can_write(list.folder.path);
    for (size_t i = 0; i < list.count; ++i)
        summary->bytes += list.files[i].bytes;
    close_listing(&list);
    return status == TG_OK ? tgi_cache_limit(&summary->limit) : status;
}

tg_status tg_cache_list(void (*visit)(const tg_cache_entry *entry, void *context), void *context) {
    if (!visit)
        return tg_fail(TG_ERR_ARGUMENT, "tg_cache_list: visit is NULL");
    listing list;
    tg_status status = open_listing(&list);
    for (size_t i = 0; i < list.count; ++i) {
        tg_cache_entry described;
        if (inspect(&list.folder, list.files[i], &described) != TG_ERR_NOT_FOUND)
            visit(&described, context);
    }
    close_listing(&list);
    return status;
}

tg_status tg_cache_find(const char *key, tg_cache_entry *entry) {
    if (!key || !entry || strspn(key, "0123456789abcdef") != TGI_SHA256_DIGITS || key[TGI_SHA256_DIGITS])
        return tg_fail(TG_ERR_ARGUMENT, "tg_cache_find: expected an entry to fill and a key of %d hex digits",
                       TGI_SHA256_DIGITS);
    tgi_cache_file file = {0};
    memcpy(file.key, key, sizeof file.key);
    tgi_cache_folder folder;
    tg_status status = tgi_cache_open(&folder, false);
    if (status == TG_OK && inspect(&folder, file, entry) != TG_OK)
        status = tg_fail(TG_ERR_NOT_FOUND, "%s has no sound entry %.12s: %s", folder.path, key, entry->fault);
    tgi_cache_close(&folder);
    return status;
}

tg_status tg_cache_prune(uint64_t bytes) {
    listing list;
    tg_status status = open_listing(&list);
    for (size_t i = 0; i < list.count && status == TG_OK; ++i) {
        tg_cache_entry described;
        if (inspect(&list.folder, list.files[i], &described) != TG_OK)
            status = tgi_cache_remove(&list.folder, described.key);
    }
    if (status == TG_OK && list.folder.descriptor >= 0)
        status = tgi_cache_shrink(&list.folder, bytes);
    close_listing(&list);
    return status;
}
