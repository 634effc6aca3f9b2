#include "dispatch/registry/plugin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tilegym/op.h>
#include <unistd.h>

#include "base/log.h"

#define QUOTE(name) #name
#define NAME_OF(macro) QUOTE(macro)

/* A plugin's plans call into the copy of the library that it was linked to. Another copy has its own error
 * message, allocations and registry, and may differ in version. */
static tg_status check_shares_this_library(const char *path, void *handle) {
    static const char in_this_library = 0;
    Dl_info ours, theirs;
    const void *function = dlsym(handle, "tg_dispatch");
    if (!function ||
        (dladdr(function, &theirs) && dladdr(&in_this_library, &ours) && theirs.dli_fbase == ours.dli_fbase))
        return TG_OK;
    return tg_fail(TG_ERR_PLUGIN,
                   "plugin %s would bring a second copy of libtilegym into this program, which has its own "
                   "linked statically: link the program to the shared library, or build the plugin's ops "
                   "into it with tilegym_add_table and tg_register",
                   path);
}

static tg_status hand_over_table(const char *path, void *handle, tgi_table_taker take) {
    const tg_table *const *table = dlsym(handle, NAME_OF(TG_PLUGIN_SYMBOL));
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

/* dlopen maps a library's segments unread, so one that was copied in part would end the process by SIGBUS.
 * Every other fault of the file is left for dlopen to name. */
static bool is_cut_short(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    uint64_t size = (uint64_t)lseek(file, 0, SEEK_END);
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    bool is_library = pread(file, &header, sizeof header, 0) == sizeof header &&
                      memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_phentsize == sizeof segment;
    bool is_cut = false;
    for (size_t i = 0; is_library && !is_cut && i < header.e_phnum; i++)
        is_cut = pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
                     sizeof segment ||
                 segment.p_offset + segment.p_filesz > size;
    close(file);
    return is_cut;
}

tg_status tgi_load_shared_library(const char *path, tgi_table_taker take) {
    struct stat kind;
    if (stat(path, &kind) == 0 && !S_ISREG(kind.st_mode)) /* opening a pipe would wait for a writer */
        return tg_fail(TG_ERR_PLUGIN, "plugin %s cannot be loaded: it is not a plain file", path);
    if (is_cut_short(path))
        return tg_fail(TG_ERR_PLUGIN, "plugin %s cannot be loaded: the file is cut short", path);
    /* Given a bare name, dlopen would search the system's folders in place of the working one. */
    char *file = NULL;
    if (asprintf(&file, "%s%s", strchr(path, '/') ? "" : "./", path) < 0)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory to load plugin %s", path);
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    free(file);
    if (!handle)
        return tg_fail(TG_ERR_PLUGIN, "plugin %s cannot be loaded: %s", path, dlerror());
    tg_status status = hand_over_table(path, handle, take);
    if (status != TG_OK) /* Otherwise it stays for good: the registry points into it. */
        dlclose(handle);
    return status;
}
