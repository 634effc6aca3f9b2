#include "base/libraries/loader.h"

#include "base/files.h"
#include "base/system/libraries.h"
#include "base/text.h"

#include <string.h>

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
    void *library = tgi_open_library(file);
    if (!library) {
        bool is_absent;
        const char *reason = tgi_library_failure(file, &is_absent);
        if (!is_absent && tgi_last_part(file) != file)
            note_reason(tried, reason);
        return false;
    }
    char folder[PATH_MAX] = "";
    tgi_library_path(library, folder);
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
    for (const char *const *below = TG_LINES(TGI_TOOLKIT_FOLDERS); root && *below; below++)
        if (try_folder(tried, root, *below))
            return true;
    return false;
}

static bool try_loader_path(attempt *tried) {
    for (const char *const *file = tried->search->files; *file; ++file)
        if (try_file(tried, *file))
            return true;
    return false;
}

static bool try_fixed_toolkits(attempt *tried) {
#ifdef TILEGYM_CUDA_LIBRARY_DIR
    if (try_folder(tried, TILEGYM_CUDA_LIBRARY_DIR, ""))
        return true;
#endif
    return try_toolkit(tried, TGI_USUAL_TOOLKIT);
}

static bool try_site_packages(attempt *tried, const char *site) {
    char cuda_12[128];
    tgi_format(cuda_12, sizeof cuda_12, "/nvidia/%s" TGI_WHEEL_FOLDER, tried->search->wheel);
    return try_folder(tried, site, "/nvidia/cu13" TGI_CUDA_13_WHEEL_FOLDER) ||
           try_folder(tried, site, cuda_12);
}

/* In a wheel, this library lies a folder or two below site-packages. */
static bool try_own_site_packages(attempt *tried) {
    char folder[PATH_MAX];
    if (!tgi_own_path(folder))
        return false;
    while (tgi_path_up(folder)) {
        const char *name = strrchr(folder, '/');
        if (name && (strcmp(name, "/site-packages") == 0 || strcmp(name, "/dist-packages") == 0))
            return try_site_packages(tried, folder);
    }
    return false;
}

typedef struct python_search {
    attempt *tried;
    char lib[PATH_MAX];
    bool found;
} python_search;

/* An environment has lib/python3.N/site-packages, or on Windows Lib/site-packages. */
static void try_within_lib(const char *name, void *context) {
    python_search *search = context;
    char site[PATH_MAX];
    bool is_site = strcmp(name, "site-packages") == 0;
    if (!search->found && (is_site || strncmp(name, "python3", strlen("python3")) == 0) &&
        tgi_format(site, sizeof site, "%s/%s%s", search->lib, name, is_site ? "" : "/site-packages"))
        search->found = try_site_packages(search->tried, site);
}

static bool try_python_environment(attempt *tried, const char *prefix) {
    python_search search = {.tried = tried};
    return prefix && tgi_format(search.lib, sizeof search.lib, "%s/lib", prefix) &&
           tgi_list_folder(NULL, search.lib, try_within_lib, &search) && search.found;
}

static bool try_usual_places(attempt *tried) {
    return try_loader_path(tried) || try_toolkit(tried, tgi_setting("CUDA_HOME")) ||
           try_toolkit(tried, tgi_setting("CUDA_PATH")) || try_fixed_toolkits(tried) ||
           try_own_site_packages(tried) || try_python_environment(tried, tgi_setting("VIRTUAL_ENV")) ||
           try_python_environment(tried, tgi_setting("CONDA_PREFIX"));
}

static bool try_chosen_path(attempt *tried, const char *path) {
    tgi_file_facts facts;
    char absolute[PATH_MAX];
    if (!tgi_real_path(path, absolute) || !tgi_facts_of(NULL, absolute, &facts))
        return false;
    return facts.is_folder ? try_toolkit(tried, absolute) : try_file(tried, absolute);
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
    void *address = tgi_library_address(library, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address ? TG_OK : tg_fail(TG_ERR_UNSUPPORTED, "the copy found has no function %s", name);
}
