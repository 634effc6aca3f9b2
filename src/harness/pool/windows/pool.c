#include "harness/pool/pool.h"

#include "base/clock.h"
#include "base/system/libraries.h"
#include "base/system/machine.h"
#include "base/system/windows/spawn.h"
#include "harness/pool/roster.h"
#include "harness/pool/windows/shares.h"

#include <stdlib.h>

#define WORKER_OPTION "--pool-worker"
enum { WATCH_MILLISECONDS = 50 };

/* The last block that the parent has shared. */
typedef struct brief {
    tgh_pool pool;
    HMODULE program; /* its address, which Windows makes the same in all that run it at once */
    tgh_roster roster;
    _Atomic double renewed[TGH_MAX_WORKERS]; /* when each one's time began; 0 until it is ready for jobs */
    size_t packed_bytes;
    char packed[];
} brief;

/* ---- In a worker ---- */

static brief *shared;
static int place;

void tgh_pool_renew_limit(void) {
    if (shared)
        shared->renewed[place] = tgi_seconds();
}

static LONG WINAPI note_fault(EXCEPTION_POINTERS *fault) {
    const EXCEPTION_RECORD *record = fault->ExceptionRecord;
    tgh_worker *self = &shared->roster.workers[place];
    if (record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION && shared->pool.locate_fault)
        shared->pool.locate_fault(
            (void *)record->ExceptionInformation[1], // NOLINT(performance-no-int-to-ptr)
            self->fault, sizeof self->fault);
    TerminateProcess(GetCurrentProcess(), record->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

static void *own_context(void) {
    if (!shared->pool.unpack)
        return shared->pool.context;
    char *copy = malloc(shared->packed_bytes);
    return copy ? shared->pool.unpack(memcpy(copy, shared->packed, shared->packed_bytes)) : NULL;
}

/* It ends without the DLLs' farewells, in which a driver that has faulted may hang. */
void tgh_pool_serve(int argc, char **argv) {
    if (argc != 4 || strcmp(argv[1], WORKER_OPTION) != 0 || !(shared = tgh_join_shares(argv[2])))
        return;
    place = (int)(strtoul(argv[3], NULL, 10) % TGH_MAX_WORKERS);
    tgh_pool pool = shared->pool;
    bool is_ready = shared->program == GetModuleHandleW(NULL) && (pool.context = own_context());
    if (is_ready) {
        SetUnhandledExceptionFilter(note_fault);
        tgh_pool_renew_limit();
        tgh_take_jobs(&pool, &shared->roster, &shared->roster.workers[place]);
    }
    TerminateProcess(GetCurrentProcess(), !is_ready);
}

/* ---- In the parent ---- */

static tg_status start(brief *all, int index, tgi_child *child) {
    const tgh_pool *pool = &all->pool;
    if (all->roster.next_job >= pool->jobs)
        return TG_OK;
    all->roster.workers[index] = (tgh_worker){0};
    all->renewed[index] = 0;
    char program[PATH_MAX] = "", number[16];
    tgi_library_path(all->program, program);
    tgi_format(number, sizeof number, "%d", index);
    bool fills_cores = pool->workers > 1 && pool->jobs > 1;
    *child = (tgi_child){.arguments = TG_LINES(program, WORKER_OPTION, tgh_shares_name(), number),
                         .settings = TG_LINES(fills_cores ? "OMP_NUM_THREADS=1" : NULL),
                         .environment = tgi_process_environment(),
                         .files = {0, 1, 2}};
    fflush(NULL);
    return tgi_spawn(child)
               ? TG_OK
               : tg_fail(TG_ERR_RUNTIME, "cannot start a worker: %s", tgi_describe_error(GetLastError()));
}

/* Replaces a worker that has ended, or is late. */
static tg_status tend(brief *all, int index, tgi_child *child) {
    const tgh_worker *worker = &all->roster.workers[index];
    bool is_running = WaitForSingleObject(child->process, 0) == WAIT_TIMEOUT;
    if (is_running &&
        !(all->pool.seconds && worker->is_busy && tgi_seconds() > all->renewed[index] + all->pool.seconds))
        return TG_OK;
    DWORD code = tgi_reap(child);
    if (all->renewed[index] == 0)
        return tg_fail(TG_ERR_RUNTIME, "a worker ended with status %lu before it was ready", code);
    if (worker->is_busy)
        tgh_report_loss(&all->pool, worker, is_running, tgi_describe_crash(code), (int)code);
    return start(all, index, child);
}

static tg_status supervise(brief *all) {
    tgi_child children[TGH_MAX_WORKERS] = {0};
    int count = all->pool.workers < TGH_MAX_WORKERS ? all->pool.workers : TGH_MAX_WORKERS;
    tg_status status = TG_OK;
    for (int i = 0; i < count && (size_t)i < all->pool.jobs && status == TG_OK; i++)
        status = start(all, i, &children[i]);
    for (DWORD alive = 1; alive > 0 && status == TG_OK;) {
        HANDLE processes[TGH_MAX_WORKERS];
        alive = 0;
        for (int i = 0; i < count && status == TG_OK; i++)
            if (children[i].process && (status = tend(all, i, &children[i])) == TG_OK && children[i].process)
                processes[alive++] = children[i].process;
        if (alive > 0)
            WaitForMultipleObjects(alive, processes, false, WATCH_MILLISECONDS);
    }
    for (int i = 0; i < count; i++)
        tgi_reap(&children[i]);
    return status;
}

tg_status tgh_pool_run(const tgh_pool *pool) {
    if (pool->workers == 0 || pool->jobs == 0)
        return tgh_run_here(pool);
    size_t packed_bytes = pool->pack ? pool->pack(pool->context, NULL) : 0;
    brief *all = tgh_share(sizeof *all + packed_bytes);
    if (!all)
        return TG_ERR_OUT_OF_MEMORY;
    all->pool = *pool;
    all->program = GetModuleHandleW(NULL);
    all->packed_bytes = pool->pack ? pool->pack(pool->context, all->packed) : 0;
    tg_status status = supervise(all);
    tgh_unshare(all, sizeof *all + packed_bytes);
    return status;
}
