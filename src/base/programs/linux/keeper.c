/* A child that calls exec raises SIGCHLD when it ends, and any wait() in the program may take it. So the
 * program is started by a keeper: a child that never calls exec, and that clone() has made silent. The keeper
 * shares our memory, as after vfork, so nothing is copied. It must take no lock and call no malloc. */
#include "base/programs/linux/keeper.h"

#include "base/clock.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 128 << 10, WATCH_NANOSECONDS = 20000000 };

typedef struct keeper {
    tgi_kept_program *program;
    pid_t parent;
} keeper;

/* clone(), under the name that ThreadSanitizer does not take for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

static pid_t reap(pid_t which, int *status) { return (pid_t)syscall(SYS_wait4, which, status, __WALL, NULL); }

/* ---- In the keeper ----
 * It has its own descriptors, signal handlers and children. Sanitizers and profilers, such as ncu, replace
 * the C library's functions for those, and would take them for the calling program's. So they go by
 * syscall(). */

static void use_default_action(int signal) {
    syscall(SYS_rt_sigaction, signal, (const long[4]){0} /* SIG_DFL */, NULL, _NSIG / 8);
}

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

/* In a process group of its own, so that one signal ends its children too. */
static int become_program(void *argument) {
    tgi_kept_program *program = argument;
    setpgid(0, 0);
    for (int signal = 1; signal < _NSIG; signal++)
        use_default_action(signal);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(sigset_t){0}, NULL, _NSIG / 8);
    syscall(SYS_execve, program->path, program->arguments, program->environment);
    program->error = errno;
    return 1;
}

/* Returns once the program runs, or has failed to. */
static pid_t spawn(tgi_kept_program *program) {
    _Alignas(64) char stack[STACK_BYTES / 2];
    return __clone(become_program, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, program);
}

/* Leaves it unreaped, so that its group's number is not given to another. */
static bool has_ended(pid_t child) {
    siginfo_t ended = {0};
    return syscall(SYS_waitid, P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT, NULL) != 0 ||
           ended.si_pid == child;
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
    use_default_action(SIGCHLD);
    pid_t child = arrange_files(program->files) ? spawn(program) : -1;
    if (child < 0) {
        program->error = errno;
        return 0;
    }
    await_end(self, child);
    kill(-child, SIGKILL);
    reap(child, &program->wait_status);
    while (reap(-child, NULL) > 0)
        ;
    return 0;
}

/* ---- In the calling program ---- */

/* The keeper borrows this thread's stack and errno, and the thread sleeps until the keeper has ended. */
static void *lend_thread(void *argument) {
    keeper self = {argument, getpid()};
    _Alignas(64) char stack[STACK_BYTES];
    int status = 0;
    pid_t id = __clone(keep, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &self);
    if (id < 0)
        self.program->error = errno;
    else if (reap(id, &status) == id && WIFSIGNALED(status))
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
