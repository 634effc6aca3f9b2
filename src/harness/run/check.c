/* Does the jobs of a check, in worker processes. */
#include "harness/run/check.h"

#include "base/system/memory.h"
#include "harness/cases/call.h"
#include "harness/cases/suite.h"
#include "harness/pool/pool.h"
#include "harness/run/handover.h"
#include "harness/run/jobs.h"
#include "harness/run/variants.h"
#include <stdlib.h>
#include <string.h>

/* What a case of over 2^29 elements may take. */
#define HUGE_CASE_BYTES 48e9
enum { HUGE_CASE_TIME_LIMITS = 10 };

typedef struct gpu_probe {
    bool found;
    char why_not[256];
} gpu_probe;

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
        tgh_pool_run(&(tgh_pool){1, check->workers, check->seconds, gpu, probe, .lost = probe_lost});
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
static bool compile_one(const tgh_agenda *agenda, const tgh_job *todo, tgh_compilation *compilation,
                        const tgh_case *item) {
    tgh_pool_renew_limit(); /* the limit is for each case */
    tgh_outcome outcome = tgh_compile_case(compilation, item);
    if (outcome == TGH_FAILED || (outcome == TGH_SKIPPED && !todo->tally->score->has_reason))
        tgh_record(agenda->check, todo->tally, item, todo->arch, outcome, tg_last_error());
    return outcome != TGH_SKIPPED && todo->tally->score->count[TGH_FAILED] < TGH_MAX_FAILURES;
}

/* The benchmarks' bf16 problems come first, so that a kernel's one variant is the one whose speed is
 * shown. */
static void compile_all(const tgh_agenda *agenda, const tgh_job *todo) {
    tgh_tally *tally = todo->tally;
    tgh_compilation compilation = {tally->impl, todo->arch,
                                   .every_variant = agenda->check->all || agenda->check->is_by_hand};
    tgh_cases benchmarks = {0};
    bool go_on = agenda->check->is_by_hand || tgh_benchmark_cases(tally->op, &benchmarks) == TG_OK;
    if (!go_on)
        tgh_record(agenda->check, tally, NULL, todo->arch, TGH_FAILED, tg_last_error());
    for (size_t i = 0; go_on && i < benchmarks.count; i++)
        if (benchmarks.at[i].dtype == TG_BF16 || agenda->check->all)
            go_on = compile_one(agenda, todo, &compilation, &benchmarks.at[i]);
    tgh_cases_free(&benchmarks);
    compilation.accepted = 0;
    for (const tgh_case *item = tally->first; go_on && item < tally->end; item++)
        go_on = item->is_drawn || compile_one(agenda, todo, &compilation, item);
    tally->score->compiled += compilation.compiled;
    tally->score->accepted += compilation.accepted;
}

static bool do_job(void *context, size_t index) {
    const tgh_agenda *agenda = context;
    const tgh_job *todo = &agenda->jobs[agenda->first_job + index];
    tgh_print_progress(agenda->check->summary, agenda->first_job + index + 1, agenda->job_count);
    if (!todo->item) {
        compile_all(agenda, todo);
        return true;
    }
    if (todo->tally->score->count[TGH_FAILED] >= TGH_MAX_FAILURES) {
        todo->tally->score->left_out++;
        return true;
    }
    tgh_trial trial = {todo->item, todo->tally->impl, .is_watched = agenda->check->workers == 0,
                       .on_cpu = todo->arch, .shares = &agenda->shares[agenda->first_job + index]};
    tgh_outcome outcome = tgh_try(&trial);
    tgh_record(agenda->check, todo->tally, todo->item, todo->arch, outcome, tg_last_error());
    return outcome != TGH_FAILED || tg_synchronize(tgh_device_of(&trial), NULL) == TG_OK;
}

static void job_lost(void *context, size_t index, const char *how) {
    const tgh_agenda *agenda = context;
    const tgh_job *todo = &agenda->jobs[agenda->first_job + index];
    tgh_record(agenda->check, todo->tally, todo->item, todo->arch, TGH_FAILED, how);
}

static tg_status run_pools(tgh_agenda *agenda) {
    size_t ordinary = 0;
    while (ordinary < agenda->job_count && !agenda->jobs[ordinary].is_huge)
        ordinary++;
    tgh_pool pool = {ordinary,
                     agenda->check->workers,
                     agenda->check->seconds,
                     agenda,
                     do_job,
                     job_lost,
                     .locate_fault = tgh_locate_fault,
                     .pack = tgh_pack_agenda,
                     .unpack = tgh_unpack_agenda};
    TG_TRY(tgh_pool_run(&pool));
    int room = (int)((double)tgi_installed_memory() / HUGE_CASE_BYTES);
    if (pool.workers > room)
        pool.workers = room ? room : 1;
    pool.seconds *= HUGE_CASE_TIME_LIMITS;
    agenda->first_job = ordinary;
    pool.jobs = agenda->job_count - ordinary;
    pool.takes_turns = pool.jobs > 0;
    return tgh_pool_run(&pool);
}

static tg_status do_jobs(tgh_agenda *agenda) {
    gpu_probe gpu = {0};
    if (tgh_wants_gpu(agenda))
        TG_TRY(find_gpu(agenda->check, &gpu));
    agenda->has_gpu = gpu.found;
    agenda->why_no_gpu = gpu.why_not;
    tg_status status = tgh_list_jobs(agenda);
    agenda->why_no_gpu = NULL;
    TG_TRY(status);
    size_t bytes = (agenda->job_count + 1) * sizeof *agenda->shares;
    agenda->shares = tgh_share(bytes);
    if (!agenda->shares)
        return TG_ERR_OUT_OF_MEMORY;
    status = run_pools(agenda);
    for (size_t i = 0; i < agenda->job_count; i++) {
        const tgh_job *done = &agenda->jobs[i];
        tgh_note_shares(done->tally, done->item, done->arch, agenda->shares[i]);
    }
    tgh_unshare(agenda->shares, bytes);
    return status;
}

static tg_status shrink_failures(const tgh_agenda *agenda) {
    for (tgh_tally *tally = agenda->tallies; tally < agenda->tallies + agenda->tally_count; tally++) {
        if (!tally->score->first_failure.item.op)
            continue;
        TG_TRY(tgh_shrink(tally->impl, agenda->check->seconds, &tally->score->first_failure));
        tgh_print_failure(agenda->check->failures, "shrunk to", tally->impl, &tally->score->first_failure);
    }
    return TG_OK;
}

tg_test_outcome tgh_run_check(const tgh_check *check, const tgh_cases *cases) {
    tgh_enable_cpu_checks();
    size_t count = tgh_list_tallies(check, cases, NULL), bytes = (count + 1) * sizeof(tgh_score);
    tgh_score *scores = tgh_share(bytes);
    if (!scores)
        return TG_TEST_FAILED;
    tgh_agenda agenda = {
        .check = check, .tallies = calloc(count + 1, sizeof(tgh_tally)), .tally_count = count};
    tg_status status =
        agenda.tallies ? TG_OK : tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for %zu tallies", count);
    if (status == TG_OK) {
        tgh_list_tallies(check, cases, agenda.tallies);
        for (size_t i = 0; i < count; i++)
            agenda.tallies[i].score = &scores[i];
        status = do_jobs(&agenda);
    }
    if (status == TG_OK && check->shrink)
        status = shrink_failures(&agenda);
    tg_test_outcome outcome = status == TG_OK ? tgh_conclude(check, agenda.tallies, count) : TG_TEST_FAILED;
    free(agenda.jobs);
    free(agenda.tallies);
    tgh_unshare(scores, bytes);
    return outcome;
}
