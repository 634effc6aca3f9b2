/* Stands in for NVRTC. Its version is STAND_IN_VERSION, as in "13.3", and its output is its source. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

#pragma GCC visibility push(default)

int nvrtcVersion(int *major, int *minor) {
    char *dot;
    const char *version = getenv("STAND_IN_VERSION");
    *major = (int)strtol(version ? version : "0.0", &dot, 10);
    *minor = (int)strtol(dot + 1, NULL, 10);
    return 0;
}

int nvrtcCreateProgram(const char **program, const char *source, const char *name, int header_count,
                       const char *const *texts, const char *const *paths) {
    (void)name, (void)header_count, (void)texts, (void)paths;
    *program = source;
    return 0;
}

/* A source that says "meet" compiles only while another one does. */
int nvrtcCompileProgram(const char *program, int flag_count, const char *const *flags) {
    (void)flag_count, (void)flags;
    static atomic_int arrived;
    if (!strstr(program, "meet"))
        return 0;
    arrived++;
    for (int tries = 0; arrived < 2 && tries < 20000; tries++)
        thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return arrived < 2 ? 6 : 0;
}

int nvrtcDestroyProgram(const char **program) { return *program = NULL, 0; }
int nvrtcGetProgramLogSize(const char *program, size_t *size) { return (void)program, *size = 1, 0; }
int nvrtcGetProgramLog(const char *program, char *log) { return (void)program, *log = '\0', 0; }
int nvrtcGetCUBINSize(const char *program, size_t *size) { return *size = strlen(program) + 1, 0; }
int nvrtcGetCUBIN(const char *program, char *cubin) { return memcpy(cubin, program, strlen(program) + 1), 0; }
int nvrtcGetPTXSize(const char *program, size_t *size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetPTX(const char *program, char *ptx) { return nvrtcGetCUBIN(program, ptx); }
int nvrtcGetTileIRSize(const char *program, size_t *size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetTileIR(const char *program, char *tile_ir) { return nvrtcGetCUBIN(program, tile_ir); }
const char *nvrtcGetErrorString(int result) { return result ? "failure" : "success"; }
