/* Does the jobs of a check, in worker processes. */
#include "harness/run/check.h"

#include "harness/cases/call.h"
#include "harness/cases/suite.h"
#include "harness/run/jobs.h"
#include "harness/run/pool.h"
#include "harness/run/variants.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* What a case of over 2^29 elements may take. */
#define HUGE_CASE_BYTES 48e9
enum { HUGE_CASE_TIME_LIMITS = 10 };

typedef struct gpu_probe {
    bool found;
    char why_not[256];
} gpu_probe;

typedef struct session {
    const tgh_check *check;
    gpu_probe gpu;
    tgh_agenda agenda;
    size_t first_job;
    tgi_shares *shares; /* of each job; the workers share it */
} session;

void tgh_enable_cpu_checks(void) { setenv("TILEGYM_CPU_CHECKS", "1", 0); }

const char *tgh_default_backends(void) {
    const char *list = getenv("TILEGYM_BACKEND");
    return list && *list ? list : NULL;
}

/* ---- Is there a GPU? A child asks, because CUDA would not survive the later forks. ---- */

static bool probe(void *context, size_t index) {
    (void)index;
    gpu_probe *gpu = context;
    gpu->found = tg_default_device() != TG_HOST;
    snprintf(gpu->why_not, sizeof gpu->why_not, "%s", tg_default_device_reason());
    return true;
}

static void probe_lost(void *context, size_t index, const char *how) {
    (void)index;
    gpu_probe *gpu = context;
    snprintf(gpu->why_not, sizeof gpu->why_not, "the search for a GPU %s", how);
}

static tg_status find_gpu(const tgh_check *check, gpu_probe *found) {
    gpu_probe *gpu = tgh_share(sizeof *gpu);
    if (!gpu)
        return TG_ERR_OUT_OF_MEMORY;
    tg_status status =
        tgh_pool_run(&(tgh_pool){1, check->workers, check->seconds, gpu, probe, probe_lost, NULL});
    *found = *gpu;
    tgh_unshare(gpu, sizeof *gpu);
    return status;
}

bool tgh_runs_cases(const tgh_check *check) {
    gpu_probe gpu = {0};
    return (check->parts & TG_TEST_HOST) ||
           ((check->parts & TG_TEST_GPU) && (find_gpu(check, &gpu) != TG_OK || gpu.found));
}

/* ---- The jobs ---- */

/* False if there is no point in going on. */
static bool compile_one(const session *s, const tgh_job *todo, tgh_compilation *compilation,
                        const tgh_case *item) {
    alarm(s->check->workers ? s->check->seconds : 0); /* the limit is for each case */
    tgh_outcome outcome = tgh_compile_case(compilation, item);
    if (outcome == TGH_FAILED || (outcome == TGH_SKIPPED && !todo->tally->has_reason))
        tgh_record(s->check, todo->tally, item, todo->arch, outcome, tg_last_error());
    return outcome != TGH_SKIPPED && todo->tally->count[TGH_FAILED] < TGH_MAX_FAILURES;
}

/* The benchmarks' bf16 problems come first, so that a kernel's one variant is the one whose speed is
 * shown. */
static void compile_all(const session *s, const tgh_job *todo) {
    tgh_tally *tally = todo->tally;
    tgh_compilation compilation = {tally->impl, todo->arch,
                                   .every_variant = s->check->all || s->check->is_by_hand};
    tgh_cases benchmarks = {0};
    bool go_on = s->check->is_by_hand || tgh_benchmark_cases(tally->op, &benchmarks) == TG_OK;
    if (!go_on)
        tgh_record(s->check, tally, NULL, todo->arch, TGH_FAILED, tg_last_error());
    for (size_t i = 0; go_on && i < benchmarks.count; i++)
        if (benchmarks.at[i].dtype == TG_BF16 || s->check->all)
            go_on = compile_one(s, todo, &compilation, &benchmarks.at[i]);
    tgh_cases_free(&benchmarks);
    compilation.accepted = 0;
    for (const tgh_case *item = tally->first; go_on && item < tally->end; item++)
        go_on = item->is_drawn || compile_one(s, todo, &compilation, item);
    tally->compiled += compilation.compiled;
    tally->accepted += compilation.accepted;
}

static bool do_job(void *context, size_t index) {
    const session *s = context;
    const tgh_job *todo = &s->agenda.jobs[s->first_job + index];
    if (s->check->summary && isatty(fileno(s->check->summary)))
        dprintf(fileno(s->check->summary), "\r%zu of %zu\033[K", s->first_job + index + 1,
                s->agenda.job_count);
    if (!todo->item) {
        compile_all(s, todo);
        return true;
    }
    if (todo->tally->count[TGH_FAILED] >= TGH_MAX_FAILURES) {
        todo->tally->left_out++;
        return true;
    }
    tgh_trial trial = {todo->item, todo->tally->impl, .is_watched = s->check->workers == 0,
                       .on_cpu = todo->arch, .shares = &s->shares[s->first_job + index]};
    tgh_outcome outcome = tgh_try(&trial);
    tgh_record(s->check, todo->tally, todo->item, todo->arch, outcome, tg_last_error());
    return outcome != TGH_FAILED || tg_synchronize(tgh_device_of(&trial), NULL) == TG_OK;
}

static void job_lost(void *context, size_t index, const char *how) {
    const session *s = context;
    const tgh_job *todo = &s->agenda.jobs[s->first_job + index];
    tgh_record(s->check, todo->tally, todo->item, todo->arch, TGH_FAILED, how);
}

static tg_status run_pools(session *s) {
    size_t ordinary = 0;
    while (ordinary < s->agenda.job_count && !s->agenda.jobs[ordinary].is_huge)
        ordinary++;
    tgh_pool pool = {ordinary, s->check->workers, s->check->seconds, s, do_job, job_lost, tgh_locate_fault};
    TG_TRY(tgh_pool_run(&pool));
    int room = (int)((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / HUGE_CASE_BYTES);
    if (pool.workers > room)
        pool.workers = room ? room : 1;
    pool.seconds *= HUGE_CASE_TIME_LIMITS;
    s->first_job = ordinary;
    pool.jobs = s->agenda.job_count - ordinary;
    /* Criterion runs several checks at once, each in a copy of this program. So they take turns. */
    int program = pool.jobs ? open("/proc/self/exe", O_RDONLY | O_CLOEXEC) : -1;
    if (program >= 0)
        flock(program, LOCK_EX);
    tg_status status = tgh_pool_run(&pool);
    if (program >= 0)
        close(program);
    return status;
}

static tg_status do_jobs(session *s) {
    if (tgh_wants_gpu(&s->agenda))
        TG_TRY(find_gpu(s->check, &s->gpu));
    s->agenda.has_gpu = s->gpu.found;
    s->agenda.why_no_gpu = s->gpu.why_not;
    TG_TRY(tgh_list_jobs(&s->agenda));
    size_t bytes = (s->agenda.job_count + 1) * sizeof *s->shares;
    s->shares = tgh_share(bytes);
    if (!s->shares)
        return TG_ERR_OUT_OF_MEMORY;
    tg_status status = run_pools(s);
    for (size_t i = 0; i < s->agenda.job_count; i++) {
        const tgh_job *done = &s->agenda.jobs[i];
        tgh_note_shares(done->tally, done->item, done->arch, s->shares[i]);
    }
    tgh_unshare(s->shares, bytes);
    return status;
}

static tg_status shrink_failures(const session *s) {
    for (tgh_tally *tally = s->agenda.tallies; tally < s->agenda.tallies + s->agenda.tally_count; tally++) {
        if (!tally->first_failure.item.op)
            continue;
        TG_TRY(tgh_shrink(tally->impl, s->check->seconds, &tally->first_failure));
        tgh_print_failure(s->check->failures, "shrunk to", tally->impl, &tally->first_failure);
    }
    return TG_OK;
}

tg_test_outcome tgh_run_check(const tgh_check *check, const tgh_cases *cases) {
    tgh_enable_cpu_checks();
    size_t count = tgh_list_tallies(check, cases, NULL), bytes = (count + 1) * sizeof(tgh_tally);
    tgh_tally *tallies = tgh_share(bytes);
    if (!tallies)
        return TG_TEST_FAILED;
    tgh_list_tallies(check, cases, tallies);
    session s = {.check = check, .agenda = {.check = check, .tallies = tallies, .tally_count = count}};
    bool finished = do_jobs(&s) == TG_OK && (!check->shrink || shrink_failures(&s) == TG_OK);
    tg_test_outcome outcome = finished ? tgh_conclude(check, tallies, count) : TG_TEST_FAILED;
    free(s.agenda.jobs);
    tgh_unshare(tallies, bytes);
    return outcome;
}
