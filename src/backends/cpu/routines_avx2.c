/* The routines for AVX2. Only they are compiled for it, so the library still starts on any x86-64. */
#include "backends/cpu/routines.h"

#if defined(__x86_64__)

#include <immintrin.h>
#include <math.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,fma,f16c")
#endif

#include "backends/cpu/vector/lanes_avx2.h"

#include "backends/cpu/vector/all.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif

const tgi_routines tgi_avx2_routines = VECTOR_ROUTINES;

#endif
