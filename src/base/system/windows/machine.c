#include "base/system/machine.h"

#include "base/system/windows/wide.h"

#include <io.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int tgi_core_count(void) { return pthread_num_processors_np(); }

size_t tgi_last_level_cache_bytes(void) {
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION parts[512];
    DWORD bytes = sizeof parts;
    if (!GetLogicalProcessorInformation(parts, &bytes))
        return 0;
    for (size_t i = 0; i < bytes / sizeof *parts; i++)
        if (parts[i].Relationship == RelationCache && parts[i].Cache.Level == 3)
            return parts[i].Cache.Size;
    return 0;
}

tgi_system_name tgi_name_system(void) {
    LONG WINAPI RtlGetVersion(OSVERSIONINFOW * version); /* GetVersionEx gives what the manifest asks for */
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    tgi_system_name name = {"Windows", "", "x86_64"};
    RtlGetVersion(&version);
    snprintf(name.release, sizeof name.release, "%lu.%lu.%lu", version.dwMajorVersion, version.dwMinorVersion,
             version.dwBuildNumber);
    return name;
}

uint64_t tgi_unique_bits(void) {
    BOOLEAN WINAPI SystemFunction036(void *bytes, ULONG count); /* RtlGenRandom */
    uint64_t bits = 0;
    SystemFunction036(&bits, sizeof bits);
    return bits;
}

/* ---- The environment ----
 * It comes from the system, since the program may have another C library than ours. Callers keep pointers
 * into a copy, so each stays for good, and a new one is made only when the environment has changed. */

typedef struct environment {
    struct environment *earlier;
    size_t letters;
    wchar_t *wide;
    char *entries[];
} environment;

static environment *convert(const wchar_t *wide, size_t letters, size_t count) {
    size_t bytes = 3 * letters;
    environment *made =
        calloc(1, sizeof *made + (count + 1) * sizeof(char *) + letters * sizeof *wide + bytes);
    if (!made)
        return NULL;
    made->letters = letters;
    made->wide = memcpy(made->entries + count + 1, wide, letters * sizeof *wide);
    char *text = (char *)(made->wide + letters);
    WideCharToMultiByte(CP_UTF8, 0, wide, (int)letters, text, (int)bytes, NULL, NULL);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        made->entries[i] = text;
    return made;
}

char *const *tgi_process_environment(void) {
    static char *const empty[] = {NULL};
    static SRWLOCK lock = SRWLOCK_INIT;
    static environment *latest;
    wchar_t *wide = GetEnvironmentStringsW();
    if (!wide)
        return empty;
    size_t letters = 0, count = 0;
    for (; wide[letters]; count++)
        letters += wcslen(wide + letters) + 1;

    AcquireSRWLockExclusive(&lock);
    environment *same = latest;
    while (same && !(same->letters == letters && memcmp(same->wide, wide, letters * sizeof *wide) == 0))
        same = same->earlier;
    if (!same && (same = convert(wide, letters, count))) {
        same->earlier = latest;
        latest = same;
    }
    ReleaseSRWLockExclusive(&lock);
    FreeEnvironmentStringsW(wide);
    return same ? same->entries : empty;
}

bool tgi_is_variable(const char *entry, const char *name, size_t length) {
    return _strnicmp(entry, name, length) == 0 && entry[length] == '=';
}

bool tgi_is_privileged(void) { return false; }

static UINT earlier_code_page;

static void restore_console(void) { SetConsoleOutputCP(earlier_code_page); }

void tgi_set_up_console(void) {
    setvbuf(stderr, NULL, _IONBF, 0);
    earlier_code_page = GetConsoleOutputCP();
    if (earlier_code_page && SetConsoleOutputCP(CP_UTF8))
        (void)atexit(restore_console);
}

bool tgi_is_terminal(int file) {
    HANDLE handle = (HANDLE)_get_osfhandle(file); // NOLINT(performance-no-int-to-ptr)
    DWORD mode;
    return GetConsoleMode(handle, &mode) && SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}
