/* What glibc has and Windows' C library lacks. The build includes this first in each of our sources. */
#ifndef TILEGYM_BASE_SYSTEM_WINDOWS_LIBC_H
#define TILEGYM_BASE_SYSTEM_WINDOWS_LIBC_H

#define _POSIX_THREAD_SAFE_FUNCTIONS 200112L /* localtime_r */

#include <limits.h>
#include <stddef.h>

/* Windows' 260 binds only the calls that wide.h avoids. */
#undef PATH_MAX
#define PATH_MAX 4096

#define TEMP_FAILURE_RETRY(call) (call) /* no signal interrupts one */

char *tgi_stpcpy(char *to, const char *from);
char *tgi_strndup(const char *text, size_t most);
char *tgi_strsep(char **rest, const char *separators);
void *tgi_memmem(const void *within, size_t size, const void *wanted, size_t wanted_size);
int tgi_setenv(const char *name, const char *value, int replaces);

#define stpcpy tgi_stpcpy
#define strndup tgi_strndup
#define strsep tgi_strsep
#define memmem tgi_memmem
#define setenv tgi_setenv
#define flockfile _lock_file
#define funlockfile _unlock_file
#define PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP PTHREAD_RECURSIVE_MUTEX_INITIALIZER

#endif
