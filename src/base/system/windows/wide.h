/* Between our UTF-8 and errno, and Windows' UTF-16 and error codes. Its narrow calls would take text for the
 * code page of whichever program has loaded the library. */
#ifndef TILEGYM_BASE_SYSTEM_WINDOWS_WIDE_H
#define TILEGYM_BASE_SYSTEM_WINDOWS_WIDE_H

#include <limits.h>
#include <stdbool.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* The caller frees it. NULL, with errno, if it is not UTF-8. */
wchar_t *tgi_widen(const char *text);

typedef struct tgi_wide_path {
    wchar_t text[PATH_MAX];
} tgi_wide_path;

/* Absolute, and in the form that lifts Windows' limit on length where that is needed. False with errno. */
bool tgi_widen_path(const char *path, tgi_wide_path *wide);
bool tgi_narrow_path(const wchar_t *wide, char path[PATH_MAX]);

/* Unless `succeeded`, sets errno from GetLastError(). */
bool tgi_check_call(bool succeeded);
/* Windows' own sentence, until this thread asks again. */
const char *tgi_describe_error(DWORD code);

#endif
