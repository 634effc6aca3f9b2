#include "base/programs/process.h"

#include "base/files.h"
#include "base/programs/ending.h"
#include "base/programs/linux/keeper.h"
#include "base/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program's descriptors. All are files in memory, which unlike pipes need no reader while it runs. */
enum { INPUT, RESULT, LOG, EXECUTABLE };
#define EXECUTABLE_PATH "/proc/self/fd/3"

static size_t count_strings(const char *const *strings) {
    size_t count = 0;
    while (strings && strings[count])
        ++count;
    return count;
}

static bool is_overridden(const char *variable, const char *const *settings) {
    for (; settings && *settings; ++settings)
        if (strncmp(variable, *settings, strcspn(*settings, "=") + 1) == 0)
            return true;
    return false;
}

/* What is preloaded, and how malloc is tuned, is meant for the calling program. NVRTC's needs glibc's own
 * malloc. Huge pages take some 7% off a compile, and a large cache of freed blocks 3%. The caller frees the
 * array. */
static const char **merge_environment(const char *const *settings) {
    const char *const *ours = (const char *const *)tgi_environment();
    size_t count = count_strings(settings), inherited = count_strings(ours);
    const char **merged = (const char **)calloc(count + inherited + 2, sizeof *merged);
    if (!merged)
        return NULL;
    for (size_t i = 0; i < count; ++i)
        merged[i] = settings[i];
    merged[count++] = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=65535";
    for (size_t i = 0; i < inherited; ++i)
        if (!is_overridden(ours[i], settings) &&
            !is_overridden(ours[i], TG_LINES("GLIBC_TUNABLES=", "LD_PRELOAD=")))
            merged[count++] = ours[i];
    return merged;
}

/* -1, with errno, on failure. */
static int make_file(tgi_bytes content, bool is_executable) {
    enum { MAY_EXECUTE = 0x10 }; /* MFD_EXEC, which Linux may demand from 6.3 on, and refuses before */
    int file = is_executable ? memfd_create("tilegym", MFD_CLOEXEC | MAY_EXECUTE) : -1;
    if (file < 0)
        file = memfd_create("tilegym", MFD_CLOEXEC);
    if (file < 0 || (tgi_write_all(file, content.data, content.size) && lseek(file, 0, SEEK_SET) == 0))
        return file;
    close(file);
    return -1;
}

static tgi_ending ending_of(const tgi_kept_program *ended) {
    tgi_ending ending = {.was_late = ended->was_late, .exit_status = WEXITSTATUS(ended->wait_status)};
    if (WIFSIGNALED(ended->wait_status))
        tgi_write(TGI_END_OF(ending.crash), "signal %d (%s)", WTERMSIG(ended->wait_status),
                  strsignal(WTERMSIG(ended->wait_status)));
    return ending;
}

static tg_status run_with_files(tgi_process *process, const int files[TGI_KEPT_FILES]) {
    const char *name = process->arguments[0], **environment = merge_environment(process->settings);
    if (!environment)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "there is no memory to start %s", name);
    tgi_kept_program program = {
        .path = process->executable.data ? EXECUTABLE_PATH : name,
        .arguments = process->arguments,
        .environment = environment,
        .files = {files[INPUT], files[process->has_result ? RESULT : LOG], files[LOG], files[EXECUTABLE]},
        .time_limit = process->time_limit,
        .stop = tgi_this_worker.exiting};
    tgi_keep(&program);
    free((void *)environment);
    if (program.error)
        return tg_fail(TG_ERR_UNSUPPORTED, "%s does not start%s: %s", name,
                       process->executable.data ? " from memory, through /proc" : "",
                       strerror(program.error));
    return tgi_process_conclude(process, files[LOG], files[RESULT], ending_of(&program));
}

tg_status tgi_process_run(tgi_process *process) {
    const tgi_bytes contents[TGI_KEPT_FILES] = {[INPUT] = process->input, [EXECUTABLE] = process->executable};
    int files[TGI_KEPT_FILES], made = 0;
    while (made < TGI_KEPT_FILES && (files[made] = make_file(contents[made], made == EXECUTABLE)) >= 0)
        made++;
    tg_status status = made == TGI_KEPT_FILES ? run_with_files(process, files)
                                              : tg_fail(TG_ERR_IO, "cannot make a file in memory for %s: %m",
                                                        process->arguments[0]);
    while (made > 0)
        close(files[--made]);
    return status;
}
