#include "progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static int shown_width;
static double shown_at;

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* With spaces, which a terminal without escape codes understands too. */
void progress_clear(void) {
    if (shown_width > 0)
        fprintf(stderr, "\r%*s\r", shown_width, "");
    shown_width = 0;
}

void progress_show(const char *format, ...) {
    if ((shown_width > 0 && now() - shown_at < 0.05) || !isatty(STDERR_FILENO))
        return;
    progress_clear();
    va_list values;
    va_start(values, format);
    shown_width = vfprintf(stderr, format, values);
    va_end(values);
    shown_at = now();
}
