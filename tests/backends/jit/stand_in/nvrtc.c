/* Stands in for NVRTC. Its version is in the file libnvrtc.so.13.version beside it, and its output is its
 * source. Some words in the source make it misbehave. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int release; /* 1208 for 12.8 */
static const char *log_text = "";

#pragma GCC visibility push(default)

int nvrtcVersion(int *major, int *minor) {
    Dl_info self;
    char text[4096], *dot;
    dladdr(&release, &self);
    snprintf(text, sizeof text, "%s.version", self.dli_fname);
    FILE *file = fopen(text, "r");
    if (!file || !fgets(text, sizeof text, file) || fclose(file) != 0)
        return 1;
    *major = (int)strtol(text, &dot, 10);
    *minor = (int)strtol(dot + 1, NULL, 10);
    release = *major * 100 + *minor;
    return 0;
}

int nvrtcCreateProgram(const char **program, const char *source, const char *name, int header_count,
                       const char *const *texts, const char *const *paths) {
    (void)name, (void)header_count, (void)texts, (void)paths;
    *program = source;
    return 0;
}

/* "meet A B" makes the file A, and goes on once another has made B. */
static int meet(const char *program) {
    char mine[32], theirs[32];
    if (sscanf(program, "meet %31s %31s", mine, theirs) != 2)
        return 0;
    close(creat(mine, 0644));
    for (int tries = 0; access(theirs, F_OK) != 0 && tries < 20000; tries++)
        usleep(1000);
    return access(theirs, F_OK) == 0 ? 0 : 6;
}

/* While there is a file "gate", a compile adds its process and niceness to that, and waits. */
static void wait_at_gate(void) {
    int gate = open("gate", O_WRONLY | O_APPEND);
    if (gate < 0)
        return;
    dprintf(gate, "%d %d\n", getpid(), getpriority(PRIO_PROCESS, 0));
    while (access("gate", F_OK) == 0)
        usleep(5000);
}

static void read_freed_memory(void) {
    int *target = &release, **volatile block = malloc(64);
    *block = target;
    int **volatile same = block;
    free((void *)block);
    void *volatile other = malloc(64);
    if (other == (void *)same || *same != target)
        abort();
    free(other);
}

int nvrtcCompileProgram(const char *program, int flag_count, const char *const *flags) {
    (void)flag_count, (void)flags;
    wait_at_gate();
    if (strstr(program, "say"))
        puts("its last words");
    if (strstr(program, "crash") && setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0)
        raise(SIGSEGV);
    if (strstr(program, "exit"))
        exit(0);
    if (strstr(program, "hold the pipe"))
        (void)!write(open("pipe", O_WRONLY), "x", 1);
    if (strstr(program, "stall"))
        sleep(100);
    if (strstr(program, "dangle"))
        read_freed_memory();
    if (strstr(program, "wgmma") && release < 1206) {
        log_text = "tilegym/hopper/wgmma.h(12): error: variable cannot have incomplete type\n";
        return 6;
    }
    if (strstr(program, "bad wgmma") || (strstr(program, "wgmma") && release < 1209))
        log_text = "(C7515) Potential Performance Loss: wgmma.mma_async instructions are serialized\n";
    return meet(program);
}

int nvrtcGetProgramLogSize(const char *program, size_t *size) {
    return (void)program, *size = strlen(log_text) + 1, 0;
}
int nvrtcGetProgramLog(const char *program, char *log) {
    return (void)program, memcpy(log, log_text, strlen(log_text) + 1), 0;
}
int nvrtcGetCUBINSize(const char *program, size_t *size) { return *size = strlen(program) + 1, 0; }
int nvrtcGetCUBIN(const char *program, char *cubin) { return memcpy(cubin, program, strlen(program) + 1), 0; }
int nvrtcGetPTXSize(const char *program, size_t *size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetPTX(const char *program, char *ptx) { return nvrtcGetCUBIN(program, ptx); }
int nvrtcGetTileIRSize(const char *program, size_t *size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetTileIR(const char *program, char *tile_ir) { return nvrtcGetCUBIN(program, tile_ir); }
const char *nvrtcGetErrorString(int result) { return result ? "failure" : "success"; }
