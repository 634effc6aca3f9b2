/* What the program says on stderr, and the failures that end it. */
#include "runner.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

void show_progress(const char *format, ...) {
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    char line[256];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    clear_progress();
    fprintf(stderr, "%.*s", window.ws_col ? window.ws_col - 1 : 79, line); /* a wrapped line would stay */
}

void complain(const char *format, ...) {
    va_list values;
    va_start(values, format);
    clear_progress();
    fputs("tilegym_bench: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
}

bool finish_output(void) {
    bool is_whole = fflush(stdout) == 0 && !ferror(stdout);
    if (!is_whole)
        complain("could not write to standard output");
    return is_whole;
}

void *must_have(void *allocated) {
    if (!allocated) {
        complain("out of memory");
        exit(EXIT_FAILURE);
    }
    return allocated;
}

char *new_text(const char *format, ...) {
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return must_have(length < 0 ? NULL : text);
}
