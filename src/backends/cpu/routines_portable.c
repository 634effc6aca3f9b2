/* The routines for any CPU, in vectors of 128 bits: SSE2 on x86-64, and NEON on Arm. */
#include "backends/cpu/vector/lanes_portable.h"

#include "backends/cpu/vector/all.h"

const tgi_routines tgi_portable_routines = VECTOR_ROUTINES;
