/* From a manifest's path to a registered backend. */
#include "backends/backends.h"
#include "backends/manifest/manifest.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_MANIFEST = 16 << 20, ALL_CUBINS = 256 << 20 };

static tg_status read_file(const char *path, size_t limit, char **data, size_t *size,
                           char digest[TGI_SHA256_DIGITS + 1]) {
    TG_TRY(tgi_read_file(path, limit, data, size));
    tgi_sha256 hash = tgi_sha256_start();
    tgi_sha256_add(&hash, *data, *size);
    tgi_sha256_finish(&hash, digest);
    return TG_OK;
}

/* The driver takes a cubin without its size, and the arguments on trust: it must be the one described. */
static tg_status read_image(const char *manifest_path, int index, tgi_imported *kernel, size_t *total) {
    char path[PATH_MAX], digest[TGI_SHA256_DIGITS + 1];
    if (!tgi_format(path, sizeof path, "%.*s%s", (int)(tgi_last_part(manifest_path) - manifest_path),
                    manifest_path, kernel->file))
        return TGI_FAIL(TG_ERR_PLUGIN, "kernels[%d].cubin: its path is too long", index);
    char *image = NULL;
    size_t size = 0;
    if (read_file(path, ALL_CUBINS, &image, &size, digest) != TG_OK)
        return TGI_FAIL(TG_ERR_PLUGIN, "kernels[%d].cubin: cannot read %s: %s", index, path, tg_last_error());
    kernel->image = image;
    *total += size;
    if (*total > ALL_CUBINS)
        return TGI_FAIL(TG_ERR_PLUGIN, "kernels: their cubins together are over the limit of %d MB",
                        ALL_CUBINS >> 20);
    if (strcmp(digest, kernel->sha256) != 0)
        return TGI_FAIL(TG_ERR_PLUGIN, "kernels[%d].sha256: %s has the digest %s; import the kernel again",
                        index, path, digest);
    return TG_OK;
}

static bool is_loaded(const char *digest) {
    const tg_table *table = NULL;
    for (size_t i = 0; (table = tg_table_at(i)); i++) {
        bool is_manifest = table->impls && table->impls[0] && table->impls[0]->plan == tgi_manifest_plan;
        if (is_manifest && strcmp(((const tgi_manifest *)table)->digest, digest) == 0)
            return true;
    }
    return false;
}

static tg_status register_text(const char *path, const char *text, size_t size, const char *digest) {
    tgi_manifest *manifest = NULL;
    size_t total = 0;
    tg_status status = tgi_manifest_read(text, size, &manifest);
    for (int i = 0; status == TG_OK && i < manifest->kernel_count; i++)
        status = read_image(path, i, &manifest->kernels[i], &total);
    if (status == TG_OK) {
        memcpy(manifest->digest, digest, sizeof manifest->digest);
        status = tg_register(&manifest->table);
        if (status != TG_OK)
            tg_fail(status, "backend: %s", tg_last_error());
    }
    if (status != TG_OK) /* Otherwise it stays for good: the registry points into it. */
        tgi_manifest_free(manifest);
    return status;
}

tg_status tgi_manifest_load(const char *path) {
    char digest[TGI_SHA256_DIGITS + 1];
    size_t size = 0;
    char *text = NULL;
    if (read_file(path, LARGEST_MANIFEST, &text, &size, digest) != TG_OK)
        return TGI_FAIL(TG_ERR_PLUGIN, "manifest %s cannot be read: %s", path, tg_last_error());
    tg_status status = is_loaded(digest) ? TG_OK : register_text(path, text, size, digest);
    free(text);
    if (status != TG_OK)
        return TGI_FAIL(status, "manifest %s: %s", path, tg_last_error());
    tgi_log("loaded manifest %s", path);
    return TG_OK;
}
