#include "base/log.h"

#include "base/files.h"
#include "base/system/threads.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool enabled;

static void read_environment(void) {
    const char *value = tgi_setting("TILEGYM_LOG");
    enabled = value && strcmp(value, "0") != 0;
}

bool tgi_log_enabled(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return enabled;
}

/* One write, so that lines of different threads do not mix. */
static void print_line(const char *line) { (void)fprintf(stderr, "tilegym: %s\n", line); }

void tgi_log(const char *format, ...) {
    if (!tgi_log_enabled())
        return;
    char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&line, format, arguments) >= 0) {
        print_line(line);
        free(line);
    }
    va_end(arguments);
}

static int compare_lines(const void *first, const void *second) { return strcmp(first, second); }

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void release_lock(void) { pthread_mutex_unlock(&lock); }
/* A worker may be warning when the program forks. */
static void watch_for_forks(void) { tgi_at_fork(take_lock, release_lock, release_lock); }

/* Keeps the line if it is new, and frees it if not. */
static void print_if_new(char *line) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static void *printed;
    pthread_once(&once, watch_for_forks);
    take_lock();
    char *const *kept = (char *const *)tsearch(line, &printed, compare_lines);
    if (kept && *kept == line)
        print_line(line);
    else
        free(line);
    release_lock();
}

void tgi_warn_once(const char *format, ...) {
    char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&line, format, arguments) >= 0)
        print_if_new(line);
    va_end(arguments);
}
