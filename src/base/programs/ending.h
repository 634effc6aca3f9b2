/* What is left to do once a program has ended, on any system. */
#ifndef TILEGYM_BASE_PROGRAMS_ENDING_H
#define TILEGYM_BASE_PROGRAMS_ENDING_H

#include "base/programs/process.h"

typedef struct tgi_ending {
    bool was_late;
    char crash[96]; /* what it died of; empty if it exited */
    int exit_status;
} tgi_ending;

/* Reads what it wrote to these two files, and gives tgi_process_run's status. */
tg_status tgi_process_conclude(tgi_process *process, int log, int result, tgi_ending ending);

#endif
