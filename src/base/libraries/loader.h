/* Finds NVIDIA's libraries at run time, so that libtilegym links against none of them. */
#ifndef TILEGYM_BASE_LIBRARIES_LOADER_H
#define TILEGYM_BASE_LIBRARIES_LOADER_H

#include "base/system/names.h"

#include <tilegym/op.h>

typedef struct tgi_library_search {
    const char *title;        /* for messages: "NVRTC" */
    const char *variable;     /* names the file, its folder or a toolkit; if set, nothing else is tried */
    const char *const *files; /* the newest first, then NULL: "libnvrtc.so.13" */
    const char *wheel;        /* its folder in the CUDA 12 wheels: "cuda_nvrtc", "cublas" */
    /* Gets each copy that loads, and the folder that holds it, until it returns TG_OK.
     * It turns one down through tg_fail, with the reason. */
    tg_status (*accept)(void *library, const char *folder, void *context);
    void *context;
} tgi_library_search;

/* Looks at the variable; else on the loader's path, in CUDA_HOME and CUDA_PATH, in the toolkit of the build,
 * in /usr/local/cuda, and in NVIDIA's wheels. Fails with TG_ERR_UNSUPPORTED, saying what was turned down.
 * It is slow, so search once. */
tg_status tgi_library_find(const tgi_library_search *search);

/* Stores a function's address in the pointer at `function`, or fails with its name. */
tg_status tgi_library_symbol(void *library, const char *name, void *function);

#endif
