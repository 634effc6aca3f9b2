#include "base/libraries/loader.h"

#include "base/files.h"
#include "base/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct attempt {
    const tgi_library_search *search;
    char reasons[2048]; /* why each copy so far would not do */
} attempt;

static void note_reason(attempt *tried, const char *reason) {
    if (strstr(tried->reasons, reason))
        return;
    tgi_write(TGI_END_OF(tried->reasons), "%s%s", *tried->reasons ? "; " : "", reason);
}

static bool try_file(attempt *tried, const char *file) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *reason = dlerror();
        if (reason && strchr(file, '/') && access(file, F_OK) == 0)
            note_reason(tried, reason);
        return false;
    }
    char folder[PATH_MAX] = "";
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0)
        tgi_format(folder, sizeof folder, "%s", map->l_name);
    tgi_path_up(folder);
    if (tried->search->accept(library, folder, tried->search->context) == TG_OK)
        return true;
    note_reason(tried, tg_last_error());
    return false; /* it stays loaded: unloading NVRTC leaks what it allocated on loading */
}

static bool try_folder(attempt *tried, const char *root, const char *below) {
    char path[PATH_MAX];
    for (const char *const *file = tried->search->files; *file; ++file)
        if (tgi_format(path, sizeof path, "%s%s/%s", root, below, *file) && try_file(tried, path))
            return true;
    return false;
}

static bool try_toolkit(attempt *tried, const char *root) {
    return root && (try_folder(tried, root, "/lib64") || try_folder(tried, root, "/lib") ||
                    try_folder(tried, root, ""));
}

static bool try_loader_path(attempt *tried) {
    for (const char *const *file = tried->search->files; *file; ++file)
        if (try_file(tried, *file))
            return true;
    return false;
}

static bool try_build_toolkit(attempt *tried) {
#ifdef TILEGYM_CUDA_LIBRARY_DIR
    return try_folder(tried, TILEGYM_CUDA_LIBRARY_DIR, "");
#else
    (void)tried;
    return false;
#endif
}

static bool try_site_packages(attempt *tried, const char *site) {
    char cuda_12[128];
    tgi_format(cuda_12, sizeof cuda_12, "/nvidia/%s/lib", tried->search->wheel);
    return try_folder(tried, site, "/nvidia/cu13/lib") || try_folder(tried, site, cuda_12);
}

/* In a wheel, this library lies a folder or two below site-packages. */
static bool try_own_site_packages(attempt *tried) {
    static const char in_this_library = 0;
    Dl_info self;
    char folder[PATH_MAX];
    if (!dladdr(&in_this_library, &self) || !realpath(self.dli_fname, folder))
        return false;
    while (tgi_path_up(folder)) {
        const char *name = strrchr(folder, '/');
        if (name && (strcmp(name, "/site-packages") == 0 || strcmp(name, "/dist-packages") == 0))
            return try_site_packages(tried, folder);
    }
    return false;
}

static bool try_python_environment(attempt *tried, const char *prefix) {
    char pattern[PATH_MAX];
    glob_t sites;
    if (!prefix || !tgi_format(pattern, sizeof pattern, "%s/lib/python3*/site-packages", prefix) ||
        glob(pattern, 0, NULL, &sites) != 0)
        return false;
    bool found = false;
    for (size_t i = 0; i < sites.gl_pathc && !found; ++i)
        found = try_site_packages(tried, sites.gl_pathv[i]);
    globfree(&sites);
    return found;
}

static bool try_usual_places(attempt *tried) {
    return try_loader_path(tried) || try_toolkit(tried, tgi_setting("CUDA_HOME")) ||
           try_toolkit(tried, tgi_setting("CUDA_PATH")) || try_build_toolkit(tried) ||
           try_toolkit(tried, "/usr/local/cuda") || try_own_site_packages(tried) ||
           try_python_environment(tried, tgi_setting("VIRTUAL_ENV")) ||
           try_python_environment(tried, tgi_setting("CONDA_PREFIX"));
}

static bool try_chosen_path(attempt *tried, const char *path) {
    struct stat status;
    char absolute[PATH_MAX];
    if (!realpath(path, absolute) || stat(absolute, &status) != 0)
        return false;
    return S_ISDIR(status.st_mode) ? try_toolkit(tried, absolute) : try_file(tried, absolute);
}

tg_status tgi_library_find(const tgi_library_search *search) {
    attempt tried = {.search = search};
    const char *chosen = tgi_setting(search->variable);
    if (chosen ? try_chosen_path(&tried, chosen) : try_usual_places(&tried))
        return TG_OK;
    if (!tried.reasons[0])
        tgi_format(tried.reasons, sizeof tried.reasons, "found no %s", search->files[0]);
    if (chosen)
        return tg_fail(TG_ERR_UNSUPPORTED, "needs %s, but at %s=%s: %s", search->title, search->variable,
                       chosen, tried.reasons);
    return tg_fail(TG_ERR_UNSUPPORTED, "needs %s: %s (install a CUDA toolkit or NVIDIA's wheels, or set %s)",
                   search->title, tried.reasons, search->variable);
}

tg_status tgi_library_symbol(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address ? TG_OK : tg_fail(TG_ERR_UNSUPPORTED, "the copy found has no function %s", name);
}
