#include "base/system/windows/wide.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define LONG_DISK L"\\\\?\\"
#define LONG_SHARE L"\\\\?\\UNC"
enum { LONGEST_PLAIN_PATH = 240 }; /* a folder must leave room for a short name within MAX_PATH */

wchar_t *tgi_widen(const char *text) {
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = tgi_check_call(count > 0) ? calloc((size_t)count, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

static bool starts_with(const wchar_t *text, const wchar_t *start) {
    return wcsncmp(text, start, wcslen(start)) == 0;
}

/* In place of the first `dropped` letters. */
static void put_before(wchar_t *text, size_t dropped, const wchar_t *start) {
    wmemmove(text + wcslen(start), text + dropped, wcslen(text + dropped) + 1);
    wmemcpy(text, start, wcslen(start));
}

bool tgi_widen_path(const char *path, tgi_wide_path *wide) {
    wchar_t *given = tgi_widen(path);
    if (!given)
        return false;
    DWORD room = PATH_MAX - (DWORD)wcslen(LONG_SHARE),
          length = GetFullPathNameW(given, room, wide->text, NULL);
    free(given);
    if (length == 0 || length >= room) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    if (length > LONGEST_PLAIN_PATH && !starts_with(wide->text, LONG_DISK)) {
        bool is_share = starts_with(wide->text, L"\\\\");
        put_before(wide->text, is_share, is_share ? LONG_SHARE : LONG_DISK);
    }
    return true;
}

bool tgi_narrow_path(const wchar_t *wide, char path[PATH_MAX]) {
    bool is_share = starts_with(wide, LONG_SHARE L"\\");
    wide += is_share ? wcslen(LONG_SHARE) : starts_with(wide, LONG_DISK) ? wcslen(LONG_DISK) : 0;
    path[0] = '/';
    if (!tgi_check_call(WideCharToMultiByte(CP_UTF8, 0, wide, -1, path + is_share, PATH_MAX - 1, NULL, NULL)))
        return false;
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return true;
}

static int errno_of(DWORD code) {
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
        return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        return EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_PARAMETER:
        return EINVAL;
    default:
        return EIO;
    }
}

bool tgi_check_call(bool succeeded) {
    if (!succeeded)
        errno = errno_of(GetLastError());
    return succeeded;
}

const char *tgi_describe_error(DWORD code) {
    enum { LETTERS = 256 };
    static _Thread_local char text[4 * LETTERS];
    wchar_t wide[LETTERS];
    int length = (int)FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, code,
                                     0, wide, LETTERS, NULL);
    while (length > 0 && wcschr(L". \r\n", wide[length - 1]))
        length--;
    length = WideCharToMultiByte(CP_UTF8, 0, wide, length, text, 3 * LETTERS, NULL, NULL);
    snprintf(text + length, sizeof text - (size_t)length, " (Windows error %lu)", code);
    return text;
}
