#include "dispatch/registry/plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <tilegym/op.h>

#include "base/log.h"
#include "base/system/disk.h"
#include "base/system/libraries.h"

#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)

/* A plugin's plans call into the copy of the library that it was linked to. Another copy has its own error
 * message, allocations and registry, and may differ in version. */
static tg_status check_shares_this_library(const char *path, void *handle) {
    if (!tgi_library_uses_another_copy(handle, "tg_dispatch"))
        return TG_OK;
    return tg_fail(TG_ERR_PLUGIN,
                   "plugin %s would bring a second copy of libtilegym into this program, which has its own "
                   "linked statically: link the program to the shared library, or build the plugin's ops "
                   "into it with tilegym_add_table and tg_register",
                   path);
}

static tg_status hand_over_table(const char *path, void *handle, tgi_table_taker take) {
    const tg_table *const *table = tgi_library_address(handle, NAME_OF(TG_PLUGIN_SYMBOL));
    if (!table || !*table)
        return tg_fail(TG_ERR_PLUGIN, "%s exports no %s, so it is not a tilegym plugin of ABI version %d",
                       path, NAME_OF(TG_PLUGIN_SYMBOL), TG_ABI_VERSION);
    tg_status status = check_shares_this_library(path, handle);
    if (status != TG_OK)
        return status;
    status = take(*table);
    if (status != TG_OK)
        return tg_fail(status, "plugin %s: %s", path, tg_last_error());
    tgi_log("loaded plugin %s", path);
    return TG_OK;
}

tg_status tgi_load_shared_library(const char *path, tgi_table_taker take) {
    tgi_file_facts facts;
    if (tgi_facts_of(NULL, path, &facts) && !facts.is_plain) /* opening a pipe would wait for a writer */
        return tg_fail(TG_ERR_PLUGIN, "plugin %s cannot be loaded: it is not a plain file", path);
    if (tgi_library_is_cut_short(path))
        return tg_fail(TG_ERR_PLUGIN, "plugin %s cannot be loaded: the file is cut short", path);
    /* Given a bare name, the loader would search the system's folders in place of the working one. */
    char *file = NULL;
    if (asprintf(&file, "%s%s", tgi_last_part(path) == path ? "./" : "", path) < 0)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory to load plugin %s", path);
    void *handle = tgi_open_library(file);
    free(file);
    if (!handle)
        return tg_fail(TG_ERR_PLUGIN, "plugin %s cannot be loaded: %s", path,
                       tgi_library_failure(path, NULL));
    tg_status status = hand_over_table(path, handle, take);
    if (status != TG_OK) /* Otherwise it stays for good: the registry points into it. */
        tgi_close_library(handle);
    return status;
}
