/* Compiles one kernel with NVRTC, and exits: see protocol.h. It frees nothing, and needs only libc. */
#include "protocol.h"

#include "base/system/names.h"
#include "system.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NVRTC_OUT_OF_MEMORY = 1, NVRTC_INVALID_OPTION = 5, NVRTC_BUILTINS_FAILED = 7 };

static void *library;

static _Noreturn void quit(int status, const char *reason) {
    fputs(reason, stderr);
    _exit(status);
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        quit(TGI_NVRTC_OUT_OF_MEMORY, "");
    return memory;
}

static void *function(const char *name) {
    void *address = find_function(library, name);
    if (!address)
        quit(TGI_NVRTC_UNUSABLE, last_failure());
    return address;
}

static void check(int result) {
    const char *(*describe)(int result) = function("nvrtcGetErrorString");
    if (result == NVRTC_OUT_OF_MEMORY)
        quit(TGI_NVRTC_OUT_OF_MEMORY, "");
    if (result != 0)
        quit(result == NVRTC_INVALID_OPTION || result == NVRTC_BUILTINS_FAILED ? TGI_NVRTC_UNUSABLE
                                                                               : TGI_NVRTC_REJECTED,
             lseek(STDERR_FILENO, 0, SEEK_CUR) > 0 ? "" : describe(result));
}

/* NVRTC opens its builtins by name alone, which fails off the loader's path unless they are loaded. */
static void load(const char *path) {
    library = open_library(path);
    if (!library)
        quit(TGI_NVRTC_UNUSABLE, last_failure());
    int (*get_version)(int *major, int *minor) = function("nvrtcVersion"), major = 0, minor = 0;
    check(get_version(&major, &minor));
    char builtins[PATH_MAX + 64];
    snprintf(builtins, sizeof builtins, "%.*s/" TGI_NVRTC_BUILTINS_FORMAT, (int)(strrchr(path, '/') - path),
             path, major, minor);
    open_library(builtins);
}

static const char *next_string(const char *text) { return text + strlen(text) + 1; }

static void *read_program(void) {
    size_t size = (size_t)lseek(STDIN_FILENO, 0, SEEK_END);
    char *source = allocate(size, 1);
    if (fseek(stdin, 0, SEEK_SET) != 0 || fread(source, 1, size, stdin) != size)
        quit(TGI_NVRTC_OUT_OF_MEMORY, "");
    int count = 0;
    for (const char *at = next_string(source); at < source + size; at = next_string(next_string(at)))
        count++;
    const char **paths = allocate(2 * (size_t)count + 1, sizeof *paths), **texts = paths + count;
    for (int i = 0; i < count; i++) {
        paths[i] = next_string(i ? texts[i - 1] : source);
        texts[i] = next_string(paths[i]);
    }
    int (*create)(void **program, const char *source, const char *name, int count, const char **texts,
                  const char **paths) = function("nvrtcCreateProgram");
    void *program = NULL;
    check(create(&program, source, "entry.cu", count, texts, paths));
    return program;
}

/* Calls nvrtcGetWHATSize and nvrtcGetWHAT. */
static char *fetch(void *program, const char *what, size_t *size) {
    char name[64];
    snprintf(name, sizeof name, "nvrtcGet%sSize", what);
    int (*get_size)(void *program, size_t *size) = function(name);
    snprintf(name, sizeof name, "nvrtcGet%s", what);
    int (*get)(void *program, char *to) = function(name);
    check(get_size(program, size));
    char *data = allocate(*size + 1, 1);
    check(get(program, data));
    return data;
}

int main(int count, char **arguments) {
    set_up_process();
    FILE *output = fdopen(dup(STDOUT_FILENO), "wb");
    if (!output || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) /* what NVRTC prints must not mix with the code */
        quit(TGI_NVRTC_OUT_OF_MEMORY, "");
    setvbuf(stdout, NULL, _IONBF, 0);
    setvbuf(stderr, NULL, _IONBF, 0); /* Windows buffers it into a file */

    load(arguments[TGI_NVRTC_LIBRARY]);
    void *program = read_program();
    int (*compile)(void *program, int count, char **flags) = function("nvrtcCompileProgram");
    int result = compile(program, count - TGI_NVRTC_FIRST_FLAG, arguments + TGI_NVRTC_FIRST_FLAG);
    size_t size = 0;
    fputs(fetch(program, "ProgramLog", &size), stderr);
    check(result);
    const char *code = fetch(program, arguments[TGI_NVRTC_OUTPUT], &size);
    if (fwrite(code, 1, size, output) != size || fflush(output) != 0)
        quit(TGI_NVRTC_OUT_OF_MEMORY, "");
    _exit(0); /* NVRTC's destructors would only take time */
}
