/* Files and folders. A failure is false or -1, with errno. Descriptors are binary, and no other program
 * inherits them. */
#ifndef TILEGYM_BASE_SYSTEM_DISK_H
#define TILEGYM_BASE_SYSTEM_DISK_H

#include "base/system/paths.h"

#include <stdint.h>
#include <time.h>

/* While it is open, names within it lead to the folder that was opened, whatever is renamed. */
typedef struct tgi_folder {
    int descriptor;
    char path[PATH_MAX];
} tgi_folder;

/* Set its path first. */
bool tgi_open_folder(tgi_folder *folder);

/* ---- `within` is NULL for the working folder ---- */

/* It does not wait for a pipe's writer. */
int tgi_open_to_read(const tgi_folder *within, const char *name);
/* It must not exist yet. Windows gives it its folder's permissions in place of `mode`. */
int tgi_create_file(const tgi_folder *within, const char *name, int mode);
/* A reader finds the old file or the new one, whole. */
bool tgi_rename_over(const tgi_folder *within, const char *from, const char *to);
bool tgi_remove_file(const tgi_folder *within, const char *name);
void tgi_touch(const tgi_folder *within, const char *name);
bool tgi_list_folder(const tgi_folder *within, const char *name,
                     void (*visit)(const char *name, void *context), void *context);

typedef struct tgi_file_facts {
    bool is_plain, is_folder;
    uint64_t bytes;
    uint64_t volume, number; /* together, they tell it from every other file; 0 for Windows' devices */
    struct timespec written;
    struct timespec changed; /* in any way */
} tgi_file_facts;

bool tgi_facts_of(const tgi_folder *within, const char *name, tgi_file_facts *facts);

/* ---- By descriptor ---- */

bool tgi_facts_of_open(int file, tgi_file_facts *facts);
/* Whether anyone may but this user and the system's administrators. If so, `how` gets a clause. */
bool tgi_others_can_write(int file, char *how, size_t size);
/* Waits until it is on the disk. */
bool tgi_sync(int file);
/* For reading and writing. It has no lasting name, and goes when it is closed. */
int tgi_open_scratch_file(void);
/* The most that this process may write to one file. */
uint64_t tgi_largest_file(void);

/* ---- By path ---- */

static inline bool tgi_exists(const char *path) { return tgi_facts_of(NULL, path, &(tgi_file_facts){0}); }
bool tgi_may_write(const char *path);
bool tgi_is_link(const char *path);
/* Absolute, with no links. */
bool tgi_real_path(const char *path, char real[PATH_MAX]);
/* A new file, with the permissions of `model` if that exists. */
int tgi_create_file_like(const char *path, const char *model);
/* One that others cannot write to. */
bool tgi_make_folder(const char *path);
/* The same, under a new name that replaces the path's closing XXXXXX. */
bool tgi_make_unique_folder(char *path);
/* With all that is in it. */
void tgi_remove_folder(const char *path);

/* Makes the file if need be, and waits until no other thread or process holds it. It is let go when the
 * process ends. */
int tgi_lock_file(const char *path);
void tgi_unlock_file(int file);

#endif
