/* How the library talks to the program that runs NVRTC.
 *
 * Its stdin is the source, then each header's path and text, all with a zero after them. The code goes to its
 * stdout, and the log to its stderr. */
#ifndef TILEGYM_BACKENDS_JIT_PROGRAM_PROTOCOL_H
#define TILEGYM_BACKENDS_JIT_PROGRAM_PROTOCOL_H

/* Its arguments. */
enum {
    TGI_NVRTC_LIBRARY = 1, /* the absolute path of the library */
    TGI_NVRTC_OUTPUT,      /* "CUBIN", "PTX" or "TileIR", as in nvrtcGetCUBIN */
    TGI_NVRTC_FIRST_FLAG,
};

/* Its exit statuses, apart from those that NVRTC or the dynamic loader might exit with. */
enum { TGI_NVRTC_REJECTED = 64, TGI_NVRTC_UNUSABLE, TGI_NVRTC_OUT_OF_MEMORY };

#endif
