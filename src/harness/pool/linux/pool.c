#include "harness/pool/pool.h"

#include "harness/pool/roster.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void *tgh_share(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        return memory;
    tg_fail(TG_ERR_OUT_OF_MEMORY, "cannot map %zu bytes: %s", bytes, strerror(errno));
    return NULL;
}

void tgh_unshare(void *memory, size_t bytes) { munmap(memory, bytes); }

static const tgh_pool *this_pool;
static tgh_worker *this_worker;
static struct sigaction earlier_handler;

/* The access faults again on return, and then a sanitizer's handler, if there is one, prints the stack. */
static void note_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    if (this_pool->locate_fault)
        this_pool->locate_fault(info->si_addr, this_worker->fault, sizeof this_worker->fault);
    sigaction(number, &earlier_handler, NULL);
    if (info->si_code <= 0) /* it was sent, and will not come again by itself */
        raise(number);
}

/* The workers fill the cores already. The harness does not link OpenMP, which the library may lack. */
static void use_one_thread(void) {
    void (*set_threads)(int);
    *(void **)&set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    if (set_threads)
        set_threads(1);
}

void tgh_pool_renew_limit(void) {
    if (this_pool)
        alarm(this_pool->seconds);
}

void tgh_pool_serve(int argc, char **argv) { (void)argc, (void)argv; }

static _Noreturn void work(const tgh_pool *pool, tgh_roster *shared, tgh_worker *self) {
    this_pool = pool;
    this_worker = self;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              &earlier_handler);
    signal(SIGALRM, SIG_DFL);
    if (pool->workers > 1 && pool->jobs > 1)
        use_one_thread();
    tgh_take_jobs(pool, shared, self);
    _exit(0);
}

static pid_t start(const tgh_pool *pool, tgh_roster *shared, int index) {
    if (shared->next_job >= pool->jobs)
        return 0;
    shared->workers[index] = (tgh_worker){0};
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        work(pool, shared, &shared->workers[index]);
    return pid < 0 ? 0 : pid;
}

static void report_loss(const tgh_pool *pool, const tgh_worker *lost, int status) {
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    tgh_report_loss(pool, lost, signal == SIGALRM, signal ? strsignal(signal) : NULL, WEXITSTATUS(status));
}

static tg_status supervise(const tgh_pool *pool, tgh_roster *shared) {
    pid_t pids[TGH_MAX_WORKERS];
    int count = pool->workers < TGH_MAX_WORKERS ? pool->workers : TGH_MAX_WORKERS, alive = 0;
    for (int i = 0; i < count; i++) {
        pids[i] = start(pool, shared, i);
        alive += pids[i] != 0;
    }
    while (alive > 0) {
        int status;
        pid_t pid = wait(&status);
        if (pid < 0 && errno != EINTR)
            return tg_fail(TG_ERR_RUNTIME, "cannot wait for a worker: %s", strerror(errno));
        for (int i = 0; i < count; i++) {
            if (pids[i] != pid)
                continue;
            if (shared->workers[i].is_busy)
                report_loss(pool, &shared->workers[i], status);
            pids[i] = start(pool, shared, i);
            alive -= pids[i] == 0;
        }
    }
    return shared->next_job >= pool->jobs
               ? TG_OK
               : tg_fail(TG_ERR_RUNTIME, "cannot start a worker: %s", strerror(errno));
}

tg_status tgh_pool_run(const tgh_pool *pool) {
    if (pool->workers == 0)
        return tgh_run_here(pool);
    tgh_roster *shared = tgh_share(sizeof *shared);
    if (!shared)
        return TG_ERR_OUT_OF_MEMORY;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, wait() would report nothing */
    int program = pool->takes_turns ? open("/proc/self/exe", O_RDONLY | O_CLOEXEC) : -1;
    if (program >= 0)
        flock(program, LOCK_EX);
    tg_status status = supervise(pool, shared);
    if (program >= 0)
        close(program);
    tgh_unshare(shared, sizeof *shared);
    return status;
}
