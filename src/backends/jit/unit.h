/* All that a compiler is given, and so all that a cache key covers. */
#ifndef TILEGYM_BACKENDS_JIT_UNIT_H
#define TILEGYM_BACKENDS_JIT_UNIT_H

#include "backends/jit/request.h"
#include "base/sha256.h"

enum { TGI_MAX_HEADERS = 256, TGI_MAX_FLAGS = 12 };

typedef struct tgi_unit {
    const tgi_jit_request *request;
    int header_count;
    const char *header_paths[TGI_MAX_HEADERS], *header_texts[TGI_MAX_HEADERS];
    int flag_count;
    const char *flags[TGI_MAX_FLAGS]; /* NVRTC's, but for the architecture */
    bool line_info;
    char key[TGI_SHA256_DIGITS + 1];
} tgi_unit;

/* Collects the embedded headers that the source reaches, picks the flags, and hashes it all. */
tg_status tgi_unit_gather(const tgi_jit_request *request, tgi_unit *unit);

/* What a compiler makes of a unit, and the cache keeps. */
typedef struct tgi_compiled {
    tgi_cubin cubin;
    tg_kernel_report report; /* its registers, spills, stack and serialised_wgmma */
    char compiler[64];       /* "NVRTC 13.0" */
} tgi_compiled;

#endif
