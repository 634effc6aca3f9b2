#include "harness/run/pool.h"

#include "base/text.h"
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORKERS = 64 };

typedef struct worker {
    bool is_busy;
    size_t job;
    char fault[256];
} worker;

typedef struct roster {
    atomic_size_t next_job;
    worker workers[MAX_WORKERS];
} roster;

void *tgh_share(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        return memory;
    tg_fail(TG_ERR_OUT_OF_MEMORY, "cannot map %zu bytes: %s", bytes, strerror(errno));
    return NULL;
}

void tgh_unshare(void *memory, size_t bytes) { munmap(memory, bytes); }

int tgh_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static const tgh_pool *this_pool;
static worker *this_worker;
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

static _Noreturn void work(const tgh_pool *pool, roster *shared, worker *self) {
    this_pool = pool;
    this_worker = self;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              &earlier_handler);
    signal(SIGALRM, SIG_DFL);
    if (pool->workers > 1 && pool->jobs > 1)
        use_one_thread();
    for (bool healthy = true; healthy && (self->job = shared->next_job++) < pool->jobs;) {
        self->is_busy = true;
        alarm(pool->seconds);
        healthy = pool->run(pool->context, self->job);
        self->is_busy = false;
    }
    fflush(NULL);
    _exit(0);
}

static pid_t start(const tgh_pool *pool, roster *shared, int index) {
    if (shared->next_job >= pool->jobs)
        return 0;
    shared->workers[index] = (worker){0};
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        work(pool, shared, &shared->workers[index]);
    return pid < 0 ? 0 : pid;
}

static void report_loss(const tgh_pool *pool, const worker *lost, int status) {
    char how[512] = "";
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        tgi_write(TGI_END_OF(how), "did not finish in %u s", pool->seconds);
    else if (WIFSIGNALED(status))
        tgi_write(TGI_END_OF(how), "crashed (%s)", strsignal(WTERMSIG(status)));
    else
        tgi_write(TGI_END_OF(how), "ended its process with status %d", WEXITSTATUS(status));
    if (lost->fault[0])
        tgi_write(TGI_END_OF(how), ": %s", lost->fault);
    pool->lost(pool->context, lost->job, how);
}

static tg_status supervise(const tgh_pool *pool, roster *shared) {
    pid_t pids[MAX_WORKERS];
    int count = pool->workers < MAX_WORKERS ? pool->workers : MAX_WORKERS, alive = 0;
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
    if (pool->workers == 0) {
        for (size_t job = 0; job < pool->jobs; job++)
            if (!pool->run(pool->context, job))
                return tg_fail(TG_ERR_RUNTIME, "this process cannot use the GPU after that fault");
        return TG_OK;
    }
    roster *shared = tgh_share(sizeof *shared);
    if (!shared)
        return TG_ERR_OUT_OF_MEMORY;
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, wait() would report nothing */
    tg_status status = supervise(pool, shared);
    tgh_unshare(shared, sizeof *shared);
    return status;
}
