/* An H100 that runs nothing, linked in place of gpu/cuda/devices.c and memory.c. The real engine and
 * workspaces work on top of it, with the stand-in NVRTC, whose cubin is the kernel's source. */
#ifndef TILEGYM_TESTS_CUDA_FAKE_DRIVER_H
#define TILEGYM_TESTS_CUDA_FAKE_DRIVER_H

#include <tilegym/tilegym.h>

typedef struct fake_driver {
    /* What a test sets. */
    size_t memory, taken_by_others;
    bool is_capturing;

    /* What it sees. */
    int loads, allocations, frees;
    size_t allocated;
    uint64_t launched; /* a hash of the code of every launch so far */
} fake_driver;

extern fake_driver driver;

#endif
