/* A child that calls exec raises SIGCHLD when it ends, and any wait() in the program may take it. So the
 * program is started by a keeper: a child that never calls exec, and that clone() has made silent. The keeper
 * shares our memory, as after vfork, so nothing is copied. It must take no lock and call no malloc. */
#include "base/programs/keeper.h"

#include "base/clock.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 128 << 10, WATCH_NANOSECONDS = 20000000 };

typedef struct keeper {
    tgi_kept_program *program;
    pid_t parent;
} keeper;

/* ---- In the keeper ----
 * It has its own descriptors and signal handlers. A sanitizer would take a change to them for a change to the
 * calling program's, so those go by syscall(). */

static bool arrange_files(const int files[TGI_KEPT_FILES]) {
    int moved[TGI_KEPT_FILES]; /* first out of the way: a file may have another's number now */
    for (int i = 0; i < TGI_KEPT_FILES; i++)
        if ((moved[i] = (int)syscall(SYS_fcntl, files[i], F_DUPFD_CLOEXEC, TGI_KEPT_FILES)) < 0)
            return false;
    for (int i = 0; i < TGI_KEPT_FILES; i++)
        if (syscall(SYS_dup3, moved[i], i, 0) < 0)
            return false;
#ifdef SYS_close_range /* or a pipe or lock that the caller closes would stay open for as long as we run */
    syscall(SYS_close_range, TGI_KEPT_FILES, ~0U, 0);
#endif
    return true;
}

/* In a process group of its own, so that one signal ends its children too. Returns an errno. */
static int spawn(const tgi_kept_program *program, pid_t *child) {
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(child, program->path, NULL, &attributes, (char *const *)program->arguments,
                            (char *const *)program->environment);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Leaves it unreaped, so that its group's number is not given to another. */
static bool has_ended(pid_t child) {
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == child;
}

static void await_end(const keeper *self, pid_t child) {
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    double deadline = tgi_seconds() + self->program->time_limit;
    const atomic_bool *stop = self->program->stop;
    while (!has_ended(child) && getppid() == self->parent && !(stop && *stop) &&
           !(self->program->was_late = tgi_seconds() > deadline))
        sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_nsec = WATCH_NANOSECONDS});
}

static int keep(void *argument) {
    const keeper *self = argument;
    tgi_kept_program *program = self->program;
    setpgid(0, 0); /* to outlive a kill of the caller's group, and clear up */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    syscall(SYS_rt_sigaction, SIGCHLD, (const long[4]){0} /* SIG_DFL */, NULL, _NSIG / 8);
    pid_t child = 0;
    program->error = arrange_files(program->files) ? spawn(program, &child) : errno;
    if (program->error)
        return 0;
    await_end(self, child);
    kill(-child, SIGKILL);
    waitpid(child, &program->wait_status, 0);
    while (waitpid(-child, NULL, 0) > 0)
        ;
    return 0;
}

/* ---- In the calling program ---- */

/* clone(), under the name that ThreadSanitizer does not take for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

/* The keeper borrows this thread's stack and errno, and the thread sleeps until the keeper has ended. */
static void *lend_thread(void *argument) {
    keeper self = {argument, getpid()};
    _Alignas(64) char stack[STACK_BYTES];
    int status = 0;
    pid_t id = __clone(keep, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &self);
    if (id < 0)
        self.program->error = errno;
    else if (waitpid(id, &status, __WALL) == id && WIFSIGNALED(status))
        self.program->wait_status = status;
    return NULL;
}

/* The new thread takes no signals, or their handlers would run in the keeper. The calling thread still does.
 */
void tgi_keep(tgi_kept_program *program) {
    pthread_t thread;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int error = tgi_start_thread(&thread, lend_thread, program);
    if (error)
        program->error = error;
    else
        pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}
