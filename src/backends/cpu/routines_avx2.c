/* The routines for AVX2. Only they are compiled for it, so the library still starts on any x86-64. */
#include "backends/cpu/routines.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,f16c")
#endif

#include "backends/cpu/vector/lanes_avx2.h"

#include "backends/cpu/vector/all.h"

#if defined(__clang__)
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

static const tgi_routines routines = VECTOR_ROUTINES;
static bool supported;

/* Asked once: in a virtual machine, cpuid takes tens of microseconds. */
static void ask_cpu(void) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __builtin_cpu_init();
    supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

const tgi_routines *tgi_avx2_routines(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_cpu);
    return supported ? &routines : NULL;
}

#else

const tgi_routines *tgi_avx2_routines(void) { return NULL; }

#endif
