/* Starts a program and waits for it, out of the calling program's sight. For process.c. */
#ifndef TILEGYM_BASE_PROGRAMS_LINUX_KEEPER_H
#define TILEGYM_BASE_PROGRAMS_LINUX_KEEPER_H

#include <stdatomic.h>
#include <stdbool.h>

enum { TGI_KEPT_FILES = 4 };

typedef struct tgi_kept_program {
    const char *path;
    const char *const *arguments, *const *environment;
    int files[TGI_KEPT_FILES]; /* these become its descriptors 0 to 3, and it gets no others */
    double time_limit;         /* in seconds */
    const atomic_bool *stop;   /* optional: the program is killed once this is set */

    int error; /* an errno, if it did not start */
    bool was_late;
    int wait_status;
} tgi_kept_program;

void tgi_keep(tgi_kept_program *program);

#endif
