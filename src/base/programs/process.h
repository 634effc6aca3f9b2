/* Runs another program, with no shell. The calling program gets no SIGCHLD for it, never meets it in wait(),
 * and is not copied. The other program, and all that it starts, ends no later than the caller does. */
#ifndef TILEGYM_BASE_PROGRAMS_PROCESS_H
#define TILEGYM_BASE_PROGRAMS_PROCESS_H

#include <stdlib.h>
#include <tilegym/op.h>

typedef struct tgi_bytes {
    const void *data;
    size_t size;
} tgi_bytes;

typedef struct tgi_process {
    const char *const *arguments; /* the program's path first, NULL last */
    const char *const *settings;  /* "NAME=value", over this process's environment; NULL last */
    tgi_bytes executable;         /* on Linux, this is run if given, and the first argument only names it */
    tgi_bytes input;              /* its stdin */
    bool has_result;              /* its stdout is data, to be kept apart from the log */
    double time_limit;            /* in seconds */

    int exit_status; /* 0 if it did not exit by itself */
    char *log;       /* the first megabyte of its stderr and stdout; NULL if it did not run */
    char *result;
    size_t result_size;
} tgi_process;

/* TG_ERR_UNSUPPORTED if it cannot start. TG_ERR_COMPILE, with its log, if it fails or runs out of time.
 * Release the process whatever the status. */
tg_status tgi_process_run(tgi_process *process);

static inline void tgi_process_release(tgi_process *process) {
    free(process->log);
    free(process->result);
    process->log = process->result = NULL;
}

#endif
