/* Shared libraries. */
#ifndef TILEGYM_BASE_SYSTEM_LIBRARIES_H
#define TILEGYM_BASE_SYSTEM_LIBRARIES_H

#include "base/system/paths.h"

/* A bare name is looked for on the loader's path, which never has the working folder. NULL on failure. */
void *tgi_open_library(const char *file);
/* After a failure, this thread's reason. `is_absent`, which may be NULL, says that there is no such file. */
const char *tgi_library_failure(const char *file, bool *is_absent);
/* NULL unless this process has loaded it. */
void *tgi_loaded_library(const char *name);
void tgi_close_library(void *library);
/* Whether its file ends too soon, so that opening it might end the process. */
bool tgi_library_is_cut_short(const char *path);

/* NULL if it has no such symbol. */
void *tgi_library_address(void *library, const char *symbol);
/* Whether it takes the function from another copy of this code than the one that asks. */
bool tgi_library_uses_another_copy(void *library, const char *function);

/* These give absolute paths. The first follows no link, since a library's parts lie beside its name. */
bool tgi_library_path(void *library, char path[PATH_MAX]);
/* Of the library or program that holds this code. */
bool tgi_own_path(char path[PATH_MAX]);
void tgi_each_loaded_library(void (*visit)(const char *path, void *context), void *context);

#endif
