/* Compiles a tile kernel for the CPU, with the machine's C++ compiler. */
#ifndef TILEGYM_BACKENDS_JIT_HOST_COMPILER_H
#define TILEGYM_BACKENDS_JIT_HOST_COMPILER_H

#include "backends/jit/unit.h"

/* The result is a shared library that needs only libtilegym and the C library. */
tg_status tgi_compile_for_host(const tgi_unit *unit, tgi_compiled *compiled);

#endif
