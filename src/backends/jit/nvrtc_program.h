/* Where the program of program/ is. */
#ifndef TILEGYM_BACKENDS_JIT_NVRTC_PROGRAM_H
#define TILEGYM_BACKENDS_JIT_NVRTC_PROGRAM_H

#include "base/programs/process.h"

#include <limits.h>

typedef struct tgi_program {
    char name[PATH_MAX]; /* its path, unless there is an image */
    tgi_bytes image;
} tgi_program;

tgi_program tgi_nvrtc_program(void);

#endif
