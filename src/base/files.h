/* Strings, paths and whole files. */
#ifndef TILEGYM_BASE_FILES_H
#define TILEGYM_BASE_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* As snprintf; false if the text was cut short. */
bool tgi_format(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* An environment variable; NULL if it is unset or empty, or the program is set-uid. */
const char *tgi_setting(const char *name);
/* Drops the last part of a path; false if it has one part only. */
bool tgi_path_up(char *path);

/* The rest of a file, with a zero after it; the caller frees it. NULL, with errno, on failure. */
char *tgi_read_all(int file, size_t *size);
/* False, with errno, on failure. For a new file. */
bool tgi_write_all(int file, const void *data, size_t size);
/* With all that is in it. */
void tgi_remove_folder(const char *path);

#endif
