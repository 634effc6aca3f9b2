#include "base/system/libraries.h"

#include "base/system/disk.h"
#include "base/system/machine.h"
#include "base/system/windows/wide.h"

#include <psapi.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local DWORD failure;
static _Thread_local bool has_found_file;

/* No dialog may ask about a DLL that does not load. */
static void *load(const wchar_t *file, DWORD flags) {
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
    void *library = LoadLibraryExW(file, NULL, flags);
    if (!library && !has_found_file)
        failure = GetLastError();
    SetThreadErrorMode(mode, NULL);
    return library;
}

/* The DLLs that it needs are looked for beside it first. */
static void *load_path(const char *path) {
    tgi_wide_path wide;
    if (!tgi_exists(path) || !tgi_widen_path(path, &wide))
        return NULL;
    void *library = load(wide.text, LOAD_WITH_ALTERED_SEARCH_PATH);
    has_found_file = true;
    return library;
}

static void *load_within(const char *folder, int length, const char *name) {
    char path[PATH_MAX];
    bool is_absolute = length > 1 && (folder[1] == ':' || tgi_is_separator(folder[0]));
    return is_absolute && snprintf(path, sizeof path, "%.*s/%s", length, folder, name) < PATH_MAX
               ? load_path(path)
               : NULL;
}

static void *load_from_path_variable(const char *name) {
    char *const *entry = tgi_process_environment();
    while (*entry && !tgi_is_variable(*entry, "PATH", strlen("PATH")))
        entry++;
    void *library = NULL;
    for (const char *rest = *entry ? *entry + strlen("PATH=") : ""; !library && *rest;) {
        rest += strspn(rest, ";\"");
        int length = (int)strcspn(rest, ";\"");
        library = load_within(rest, length, name);
        rest += length;
    }
    return library;
}

/* Beside the program, in System32, beside this library, and on PATH. Windows' own search would take the
 * working folder before PATH. The first try is by name, which is what ZLUDA's launcher redirects. */
static void *load_name(const char *name) {
    wchar_t *wide = tgi_widen(name);
    void *library = wide ? load(wide, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS) : NULL;
    free(wide);
    has_found_file = failure != ERROR_MOD_NOT_FOUND;
    char own[PATH_MAX];
    if (!library && tgi_own_path(own) && tgi_path_up(own))
        library = load_within(own, (int)strlen(own), name);
    return library ? library : load_from_path_variable(name);
}

void *tgi_open_library(const char *file) {
    failure = ERROR_MOD_NOT_FOUND;
    has_found_file = false;
    return tgi_last_part(file) == file ? load_name(file) : load_path(file);
}

const char *tgi_library_failure(const char *file, bool *is_absent) {
    static _Thread_local char text[1024];
    if (is_absent)
        *is_absent = !has_found_file;
    snprintf(text, sizeof text, "%s: %s", file,
             !has_found_file                  ? "there is no such file"
             : failure == ERROR_MOD_NOT_FOUND ? "a DLL that it needs is missing"
                                              : tgi_describe_error(failure));
    return text;
}

void *tgi_loaded_library(const char *name) { return GetModuleHandleA(name); }

void tgi_close_library(void *library) { FreeLibrary(library); }

bool tgi_library_is_cut_short(const char *path) {
    (void)path;
    return false; /* Windows checks that itself */
}

void *tgi_library_address(void *library, const char *symbol) {
    return (void *)GetProcAddress(library, symbol);
}

/* There is no static library, and an import binds to the loaded DLL of its name. */
bool tgi_library_uses_another_copy(void *library, const char *function) {
    (void)library, (void)function;
    return false;
}

bool tgi_library_path(void *library, char path[PATH_MAX]) {
    tgi_wide_path wide;
    DWORD length = GetModuleFileNameW(library, wide.text, PATH_MAX);
    return length > 0 && length < PATH_MAX && tgi_narrow_path(wide.text, path);
}

bool tgi_own_path(char path[PATH_MAX]) {
    extern IMAGE_DOS_HEADER __ImageBase;
    return tgi_library_path(&__ImageBase, path);
}

void tgi_each_loaded_library(void (*visit)(const char *path, void *context), void *context) {
    enum { MOST = 1024 };
    HMODULE modules[MOST];
    DWORD bytes = 0;
    char path[PATH_MAX];
    K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes);
    for (size_t i = 0; i < bytes / sizeof(void *) && i < MOST; i++)
        if (tgi_library_path(modules[i], path))
            visit(path, context);
}
