/* Chooses the instruction set. */
#include "backends/cpu/routines.h"

#include "base/files.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/op.h>

enum { BITS_128, BITS_256, BITS_512, WIDTH_COUNT };

/* The best that this CPU can run within each width. */
static const tgi_routines *best[WIDTH_COUNT] = {&tgi_portable_routines, &tgi_portable_routines,
                                                &tgi_portable_routines};

#if defined(__x86_64__)
#include <cpuid.h>

static void ask_cpu(void) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_F16C))
        return;
    best[BITS_256] = best[BITS_512] = &tgi_avx2_routines;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        best[BITS_512] = &tgi_avx512_routines;
}
#else
static void ask_cpu(void) {}
#endif

tg_status tgi_choose_routines(const tgi_routines **routines) {
    static const char *const NAMES[WIDTH_COUNT] = {"128", "256", "512"};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_cpu); /* in a virtual machine, cpuid takes tens of microseconds */

    const char *limit = tgi_setting("TILEGYM_CPU_VECTOR_BITS");
    for (int width = BITS_512; width >= BITS_128; width--) {
        if (!limit || strcmp(limit, NAMES[width]) == 0) {
            *routines = best[width];
            return TG_OK;
        }
    }
    return tg_fail(TG_ERR_ARGUMENT, "TILEGYM_CPU_VECTOR_BITS must be 128, 256 or 512, not \"%s\"", limit);
}
