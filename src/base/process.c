#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

double tgi_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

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

/* The caller frees the array. */
static const char **merge_environment(const char *const *settings) {
    size_t count = count_strings(settings), inherited = count_strings((const char *const *)environ);
    const char **merged = (const char **)calloc(count + inherited + 1, sizeof *merged);
    if (!merged)
        return NULL;
    for (size_t i = 0; i < count; ++i)
        merged[i] = settings[i];
    for (size_t i = 0; i < inherited; ++i)
        if (!is_overridden(environ[i], settings))
            merged[count++] = environ[i];
    return merged;
}

/* In a process group of its own, so that one signal ends its children too. Returns an errno. */
static int spawn(const tgi_process *process, int output, pid_t *child) {
    const char **environment = merge_environment(process->settings);
    if (!environment)
        return ENOMEM;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t all_signals;
    sigfillset(&all_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawn(child, process->arguments[0], &files, &attributes,
                            (char *const *)process->arguments, (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free((void *)environment);
    return error;
}

/* Waits a moment for output, and keeps what fits. False if none came. */
static bool collect_output(tgi_process *process, struct pollfd *reader, int milliseconds) {
    char chunk[4096];
    if (poll(reader, 1, milliseconds) <= 0)
        return false;
    ssize_t count = TEMP_FAILURE_RETRY(read(reader->fd, chunk, sizeof chunk));
    if (count <= 0) {
        reader->fd = -1; /* from now on poll only sleeps */
        return false;
    }
    size_t room = sizeof process->output - 1 - strlen(process->output);
    strncat(process->output, chunk, (size_t)count < room ? (size_t)count : room);
    return true;
}

/* False if time ran out. Where the host program reaps children itself, the status is lost and stays 0. */
static bool await_exit(tgi_process *process, pid_t child, int output, int *wait_status) {
    struct pollfd reader = {.fd = output, .events = POLLIN};
    double deadline = tgi_seconds() + process->time_limit;
    while (waitpid(child, wait_status, WNOHANG) == 0) {
        if (tgi_seconds() > deadline) {
            kill(-child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, wait_status, 0));
            return false;
        }
        collect_output(process, &reader, reader.fd < 0 ? 1 : 50);
    }
    while (tgi_seconds() < deadline && collect_output(process, &reader, 0))
        ;
    return true;
}

tg_status tgi_process_run(tgi_process *process) {
    const char *program = process->arguments[0];
    process->output[0] = '\0';
    int ends[2], wait_status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return tg_fail(TG_ERR_IO, "cannot make a pipe for %s: %m", program);
    pid_t child = 0;
    int error = spawn(process, ends[1], &child);
    close(ends[1]);
    bool in_time = error == 0 && await_exit(process, child, ends[0], &wait_status);
    close(ends[0]);

    if (error != 0) {
        errno = error;
        return tg_fail(TG_ERR_UNSUPPORTED, "%s does not start: %m", program);
    }
    if (!in_time)
        return tg_fail(TG_ERR_COMPILE, "%s was stopped at its time limit of %g s\n%s", program,
                       process->time_limit, process->output);
    if (WIFSIGNALED(wait_status))
        return tg_fail(TG_ERR_COMPILE, "%s died of signal %d\n%s", program, WTERMSIG(wait_status),
                       process->output);
    if (WEXITSTATUS(wait_status) != 0)
        return tg_fail(TG_ERR_COMPILE, "%s exited with status %d\n%s", program, WEXITSTATUS(wait_status),
                       process->output);
    return TG_OK;
}
