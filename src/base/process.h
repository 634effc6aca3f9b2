/* Runs another program, with no shell. */
#ifndef TILEGYM_BASE_PROCESS_H
#define TILEGYM_BASE_PROCESS_H

#include <tilegym/op.h>

/* On a clock that never steps. */
double tgi_seconds(void);

typedef struct tgi_process {
    const char *const *arguments; /* the program's path first, NULL last */
    const char *const *settings;  /* "NAME=value", over this process's environment; NULL last */
    double time_limit;            /* in seconds */
    char output[8192];            /* the start of its stdout and stderr */
} tgi_process;

/* TG_ERR_UNSUPPORTED if it cannot start. TG_ERR_COMPILE, with its output, if it fails or runs out of time; it
 * is then killed, along with the programs that it started. */
tg_status tgi_process_run(tgi_process *process);

#endif
