/* Windows refuses to replace or remove a file while another process has it open, as a reader or a virus
 * scanner may for a moment. So those calls are tried again for a while. */
#include "base/system/disk.h"

#include "base/system/machine.h"
#include "base/system/windows/rights.h"
#include "base/system/windows/wide.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>

enum { PATIENCE_MILLISECONDS = 3000, SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static bool locate(const tgi_folder *within, const char *name, tgi_wide_path *wide) {
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    return snprintf(path, sizeof path, "%s%s%s", within ? within->path : "", within ? "/" : "", name) <
               PATH_MAX &&
           tgi_widen_path(path, wide);
}

/* After a failure. Windows says "access denied" of a file in use too. Start `since` at 0. */
static bool waits_for_others(ULONGLONG *since) {
    if (errno != EBUSY && errno != EACCES)
        return false;
    *since = *since ? *since : GetTickCount64();
    Sleep(1);
    return GetTickCount64() - *since < PATIENCE_MILLISECONDS;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr)
static HANDLE handle_of(int file) { return (HANDLE)_get_osfhandle(file); }

typedef struct opening {
    DWORD access, sharing, disposition, flags;
    void *rights;
} opening;

static int open_file(const tgi_folder *within, const char *name, opening how) {
    tgi_wide_path path;
    if (!locate(within, name, &path))
        return -1;
    SECURITY_ATTRIBUTES security = {sizeof security, how.rights, false};
    HANDLE handle =
        CreateFileW(path.text, how.access, how.sharing, &security, how.disposition, how.flags, NULL);
    if (!tgi_check_call(handle != INVALID_HANDLE_VALUE))
        return -1;
    int file = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
    if (file < 0)
        CloseHandle(handle);
    return file;
}

/* A folder as well as a file. */
static int open_existing(const tgi_folder *within, const char *name, DWORD access) {
    return open_file(within, name,
                     (opening){access, SHARE_ALL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL});
}

static bool close_keeping_errno(int file, bool result) {
    int cause = errno;
    if (file >= 0)
        close(file);
    errno = cause;
    return result;
}

/* Without FILE_SHARE_DELETE, nobody can rename it or a folder above it. */
bool tgi_open_folder(tgi_folder *folder) {
    tgi_file_facts facts;
    folder->descriptor = open_file(NULL, folder->path,
                                   (opening){GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_EXISTING,
                                             FILE_FLAG_BACKUP_SEMANTICS, NULL});
    if (folder->descriptor < 0 || !tgi_facts_of_open(folder->descriptor, &facts))
        return false;
    errno = ENOTDIR;
    return facts.is_folder;
}

int tgi_open_to_read(const tgi_folder *within, const char *name) {
    int file;
    for (ULONGLONG since = 0; (file = open_existing(within, name, GENERIC_READ)) < 0 && errno == EBUSY &&
                              waits_for_others(&since);)
        ;
    return file;
}

static int create(const tgi_folder *within, const char *name, void *rights) {
    return open_file(within, name,
                     (opening){GENERIC_WRITE, SHARE_ALL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, rights});
}

int tgi_create_file(const tgi_folder *within, const char *name, int mode) {
    (void)mode;
    return create(within, name, NULL);
}

bool tgi_rename_over(const tgi_folder *within, const char *from, const char *to) {
    tgi_wide_path source, target;
    if (!locate(within, from, &source) || !locate(within, to, &target))
        return false;
    for (ULONGLONG since = 0;
         !tgi_check_call(MoveFileExW(source.text, target.text, MOVEFILE_REPLACE_EXISTING));)
        if (!waits_for_others(&since))
            return false;
    return true;
}

bool tgi_remove_file(const tgi_folder *within, const char *name) {
    tgi_wide_path path;
    if (!locate(within, name, &path))
        return false;
    for (ULONGLONG since = 0; !tgi_check_call(DeleteFileW(path.text));)
        if (!waits_for_others(&since))
            return false;
    return true;
}

void tgi_touch(const tgi_folder *within, const char *name) {
    int file = open_existing(within, name, FILE_WRITE_ATTRIBUTES);
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    close_keeping_errno(file, file >= 0 && SetFileTime(handle_of(file), NULL, NULL, &now));
}

bool tgi_list_folder(const tgi_folder *within, const char *name,
                     void (*visit)(const char *name, void *context), void *context) {
    char text[PATH_MAX];
    tgi_wide_path pattern;
    snprintf(text, sizeof text, "%s/*", name);
    if (!locate(within, text, &pattern))
        return false;
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(pattern.text, &found);
    if (!tgi_check_call(search != INVALID_HANDLE_VALUE))
        return false;
    do {
        if (tgi_narrow_path(found.cFileName, text) && strcmp(text, ".") != 0 && strcmp(text, "..") != 0)
            visit(text, context);
    } while (FindNextFileW(search, &found));
    return FindClose(search);
}

bool tgi_facts_of(const tgi_folder *within, const char *name, tgi_file_facts *facts) {
    int file = open_existing(within, name, FILE_READ_ATTRIBUTES);
    return close_keeping_errno(file, file >= 0 && tgi_facts_of_open(file, facts));
}

static struct timespec since_1970(LARGE_INTEGER since_1601) {
    const int64_t per_second = 10000000, ticks = since_1601.QuadPart;
    return (struct timespec){ticks / per_second - INT64_C(11644473600), (long)(ticks % per_second * 100)};
}

bool tgi_facts_of_open(int file, tgi_file_facts *facts) {
    HANDLE handle = handle_of(file);
    BY_HANDLE_FILE_INFORMATION own;
    FILE_BASIC_INFO times;
    *facts = (tgi_file_facts){0};
    if (GetFileType(handle) != FILE_TYPE_DISK)
        return true;
    if (!tgi_check_call(GetFileInformationByHandle(handle, &own) &&
                        GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times)))
        return false;
    bool is_folder = own.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    *facts = (tgi_file_facts){.is_plain = !is_folder,
                              .is_folder = is_folder,
                              .bytes = (uint64_t)own.nFileSizeHigh << 32 | own.nFileSizeLow,
                              .volume = own.dwVolumeSerialNumber,
                              .number = (uint64_t)own.nFileIndexHigh << 32 | own.nFileIndexLow,
                              .written = since_1970(times.LastWriteTime),
                              .changed = since_1970(times.ChangeTime)};
    return true;
}

bool tgi_sync(int file) { return _commit(file) == 0; }

int tgi_open_scratch_file(void) {
    tgi_wide_path wide;
    tgi_folder temporary;
    char name[32];
    snprintf(name, sizeof name, "tilegym-%016llx", tgi_unique_bits());
    if (!tgi_check_call(GetTempPathW(PATH_MAX, wide.text)) || !tgi_narrow_path(wide.text, temporary.path))
        return -1;
    return open_file(&temporary, name,
                     (opening){GENERIC_READ | GENERIC_WRITE, 0, CREATE_NEW,
                               FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL});
}

uint64_t tgi_largest_file(void) { return UINT64_MAX; }

/* For a folder, that right is to add a file. */
bool tgi_may_write(const char *path) {
    int file = open_existing(NULL, path, FILE_WRITE_DATA);
    return close_keeping_errno(file, file >= 0 || errno == EBUSY);
}

static bool has_attribute(const char *path, DWORD attribute) {
    tgi_wide_path wide;
    DWORD all = tgi_widen_path(path, &wide) ? GetFileAttributesW(wide.text) : INVALID_FILE_ATTRIBUTES;
    return all != INVALID_FILE_ATTRIBUTES && (all & attribute);
}

bool tgi_is_link(const char *path) { return has_attribute(path, FILE_ATTRIBUTE_REPARSE_POINT); }

/* Some drives, such as RAM disks, do not tell a file's final name. */
bool tgi_real_path(const char *path, char real[PATH_MAX]) {
    tgi_wide_path wide;
    int file = open_existing(NULL, path, FILE_READ_ATTRIBUTES);
    if (file < 0)
        return false;
    DWORD length = GetFinalPathNameByHandleW(handle_of(file), wide.text, PATH_MAX, 0);
    close(file);
    return ((length > 0 && length < PATH_MAX) || tgi_widen_path(path, &wide)) &&
           tgi_narrow_path(wide.text, real);
}

int tgi_create_file_like(const char *path, const char *model) {
    tgi_wide_path wide;
    void *rights = tgi_widen_path(model, &wide) ? tgi_rights_of(&wide) : NULL;
    int file = create(NULL, path, rights);
    LocalFree(rights);
    return file;
}

bool tgi_make_folder(const char *path) {
    tgi_wide_path wide;
    SECURITY_ATTRIBUTES security = {sizeof security, tgi_private_rights(), false};
    bool made = tgi_widen_path(path, &wide) && tgi_check_call(CreateDirectoryW(wide.text, &security));
    LocalFree(security.lpSecurityDescriptor);
    return made;
}

bool tgi_make_unique_folder(char *path) {
    for (;;) {
        snprintf(path + strlen(path) - strlen("XXXXXX"), sizeof "XXXXXX", "%06llx", tgi_unique_bits() >> 40);
        if (tgi_make_folder(path))
            return true;
        if (errno != EEXIST)
            return false;
    }
}

static void remove_within(const char *name, void *folder) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", (const char *)folder, name) >= PATH_MAX)
        return;
    if (has_attribute(path, FILE_ATTRIBUTE_DIRECTORY))
        tgi_remove_folder(path);
    else
        tgi_remove_file(NULL, path);
}

void tgi_remove_folder(const char *path) {
    tgi_wide_path wide;
    if (!tgi_is_link(path))
        tgi_list_folder(NULL, path, remove_within, (void *)path);
    if (tgi_widen_path(path, &wide))
        RemoveDirectoryW(wide.text);
}

int tgi_lock_file(const char *path) {
    int file = open_file(NULL, path,
                         (opening){GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                   OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, NULL});
    if (file < 0 ||
        tgi_check_call(LockFileEx(handle_of(file), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &(OVERLAPPED){0})))
        return file;
    close_keeping_errno(file, false);
    return -1;
}

void tgi_unlock_file(int file) {
    UnlockFileEx(handle_of(file), 0, 1, 0, &(OVERLAPPED){0});
    close(file);
}
