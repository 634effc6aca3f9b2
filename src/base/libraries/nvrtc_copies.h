/* Which copy of NVRTC compiles. A machine often has several: a toolkit's, and those in Python's wheels. */
#ifndef TILEGYM_BASE_LIBRARIES_NVRTC_COPIES_H
#define TILEGYM_BASE_LIBRARIES_NVRTC_COPIES_H

#include <limits.h>
#include <tilegym/op.h>

/* A release of CUDA as one number, which sorts. */
#define TGI_RELEASE(major, minor) ((major)*1000 + (minor))
/* Earlier releases cannot build products for sm_90, or serialise their wgmma instructions. */
#define TGI_GOOD_NVRTC TGI_RELEASE(12, 9)

typedef struct tgi_nvrtc {
    char path[PATH_MAX];
    int major, minor;
    bool suits_driver; /* false if this process has loaded a driver that is too old for its cubins */
} tgi_nvrtc;

/* Describes a library from tgi_library_find, or turns it down if it is older than that release. */
tg_status tgi_nvrtc_identify(void *library, int oldest, tgi_nvrtc *nvrtc);

/* The first good copy, else the newest. One that does not suit the driver comes last. It is slow. */
tg_status tgi_nvrtc_choose(tgi_nvrtc *nvrtc);

#endif
