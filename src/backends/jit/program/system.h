/* What the program needs of the operating system. */
#ifndef TILEGYM_BACKENDS_JIT_PROGRAM_SYSTEM_H
#define TILEGYM_BACKENDS_JIT_PROGRAM_SYSTEM_H

void set_up_process(void);
/* These give NULL on failure, and then last_failure() says why. */
void *open_library(const char *path);
void *find_function(void *library, const char *name);
const char *last_failure(void);

#endif
