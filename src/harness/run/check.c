/* Decides which case runs on which backend, and hands that out as jobs. */
#include "harness/run/check.h"

#include "harness/cases/call.h"
#include "harness/cases/suite.h"
#include "harness/run/pool.h"
#include "harness/run/tally.h"
#include "harness/run/variants.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Past HEAVY_WORK a case takes the host a noticeable time. Past HUGE_ELEMENTS, few fit in memory at once. */
#define SEVERAL_TILES 0x1p12
#define LIGHT_ELEMENTS 0x1p15
#define HEAVY_WORK 0x1p27
#define HUGE_ELEMENTS 0x1p29
#define HUGE_CASE_BYTES 48e9

typedef struct job {
    tgh_tally *tally;
    const tgh_case *item; /* to run */
    const char *arch;     /* or to compile all the op's cases for */
    bool is_huge;
} job;

typedef struct gpu_probe {
    bool found;
    char why_not[256];
} gpu_probe;

typedef struct session {
    const tgh_check *check;
    gpu_probe gpu;
    tgh_tally *tallies;
    size_t tally_count;
    job *jobs;
    size_t job_count, first_job;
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

static tg_status find_gpu(session *s) {
    gpu_probe *gpu = tgh_share(sizeof *gpu);
    if (!gpu)
        return TG_ERR_OUT_OF_MEMORY;
    tg_status status =
        tgh_pool_run(&(tgh_pool){1, s->check->workers, s->check->seconds, gpu, probe, probe_lost, NULL});
    s->gpu = *gpu;
    tgh_unshare(gpu, sizeof *gpu);
    return status;
}

/* ---- Choosing the jobs ---- */

static bool compiles(const tgh_check *check, const tg_impl *impl) {
    bool by_nvrtc = impl->toolchain == TG_TOOLCHAIN_NVRTC;
    return (check->parts & TG_TEST_COMPILE) && (by_nvrtc || (check->backends && !tgh_runs_on_host(impl)));
}

static bool runs(const tgh_check *check, const tg_impl *impl) {
    return check->parts & (tgh_runs_on_host(impl) ? TG_TEST_HOST : TG_TEST_GPU);
}

/* With NULL for `tallies`, it only counts them. */
static size_t list_tallies(const tgh_check *check, const tgh_cases *cases, tgh_tally *tallies) {
    size_t count = 0;
    for (size_t first = 0, end = 0; first < cases->count; first = end) {
        const tg_op *op = cases->at[first].op;
        while (end < cases->count && cases->at[end].op == op)
            end++;
        const tg_impl *impl;
        for (size_t i = 0; (impl = tg_impl_at(op, i)); i++) {
            if (!tgh_lists(check->backends, impl->backend) || !(runs(check, impl) || compiles(check, impl)))
                continue;
            if (tallies)
                tallies[count] =
                    (tgh_tally){.op = op, .impl = impl, .first = cases->at + first, .end = cases->at + end};
            count++;
        }
    }
    return count;
}

/* On the host, only the first heavy case of each type runs, and the reference's own loops get the light
 * ones. */
static bool is_worth_running(const session *s, const tg_impl *impl, const tgh_case *item,
                             uint32_t *heavy_types) {
    const tgh_check *check = s->check;
    tgh_traits traits = tgh_traits_of(item);
    if (!strcmp(impl->backend, "reference"))
        return check->is_by_hand ? check->backends || traits.work <= TGH_THOROUGH
                                 : traits.work <= TGH_QUICK / 2.0 && traits.elements <= LIGHT_ELEMENTS;
    if (check->is_by_hand)
        return true;
    if (!tgh_runs_on_host(impl))
        return check->all || !traits.is_far;
    if (traits.elements > HUGE_ELEMENTS)
        return !s->gpu.found;
    if (traits.work <= HEAVY_WORK || check->all)
        return true;
    bool is_first = !(*heavy_types & TG_TYPE(item->dtype));
    *heavy_types |= TG_TYPE(item->dtype);
    return is_first;
}

static void list_runs(session *s, tgh_tally *tally) {
    const tg_impl *impl = tally->impl;
    bool on_gpu = !tgh_runs_on_host(impl);
    uint32_t heavy_types = 0;

    for (const tgh_case *item = tally->first; item < tally->end; item++) {
        if (!is_worth_running(s, impl, item, &heavy_types))
            continue;
        tgh_traits traits = tgh_traits_of(item);
        if (on_gpu && !s->gpu.found)
            tgh_record(s->check, tally, item, NULL, TGH_SKIPPED, s->gpu.why_not);
        else
            s->jobs[s->job_count++] =
                (job){tally, item, .is_huge = traits.elements > HUGE_ELEMENTS || (on_gpu && traits.is_far)};
    }
}

/* Keeps, of one backend's jobs from `first` on, those that reach a new kernel. Middling cases get the first
 * turn: they have several tiles, and are still quick under a sanitizer. */
static void keep_each_kernel(session *s, size_t first) {
    tgh_seen seen = {0};
    size_t kept = first;
    for (int turn = 0; turn < 2; turn++) {
        for (size_t i = kept; i < s->job_count; i++) {
            job next = s->jobs[i];
            tgh_traits traits = tgh_traits_of(next.item);
            bool is_middling = traits.elements >= SEVERAL_TILES && traits.work <= TGH_THOROUGH;
            if ((is_middling || turn == 1) && tgh_reaches_new_kernel(next.item, next.tally->impl, &seen)) {
                s->jobs[i] = s->jobs[kept];
                s->jobs[kept++] = next;
            }
        }
    }
    s->job_count = kept;
}

/* Huge ones last. Otherwise the backends take turns, so that workers seldom compile the same kernel at
 * once. */
static int compare_jobs(const void *left, const void *right) {
    const job *a = left, *b = right;
    ptrdiff_t a_place = a->item ? a->item - a->tally->first : -1,
              b_place = b->item ? b->item - b->tally->first : -1;
    if (a->is_huge != b->is_huge)
        return a->is_huge - b->is_huge;
    return a_place != b_place ? (int)(a_place - b_place) : (int)(a->tally - b->tally);
}

static tg_status list_jobs(session *s) {
    size_t most = 1;
    bool wants_gpu = false;
    for (const tgh_tally *tally = s->tallies; tally < s->tallies + s->tally_count; tally++) {
        most += (size_t)(tally->end - tally->first) + 2;
        wants_gpu |= !tgh_runs_on_host(tally->impl) && runs(s->check, tally->impl);
    }
    if (wants_gpu)
        TGH_TRY(find_gpu(s));
    s->jobs = calloc(most, sizeof *s->jobs);
    if (!s->jobs)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for %zu jobs", most);
    for (tgh_tally *tally = s->tallies; tally < s->tallies + s->tally_count; tally++) {
        size_t first = s->job_count;
        if (runs(s->check, tally->impl))
            list_runs(s, tally);
        if (s->check->each_kernel)
            keep_each_kernel(s, first);
        if (compiles(s->check, tally->impl) && !s->gpu.found) {
            s->jobs[s->job_count++] = (job){tally, .arch = "sm_80"};
            s->jobs[s->job_count++] = (job){tally, .arch = "sm_90a"};
        }
    }
    qsort(s->jobs, s->job_count, sizeof *s->jobs, compare_jobs);
    return TG_OK;
}

/* ---- Doing them ---- */

/* False if there is no point in going on. */
static bool compile_one(const session *s, const job *todo, tgh_compilation *compilation,
                        const tgh_case *item) {
    alarm(s->check->workers ? s->check->seconds : 0); /* the limit is for each case */
    tgh_outcome outcome = tgh_compile_case(compilation, item);
    if (outcome == TGH_FAILED || (outcome == TGH_SKIPPED && !todo->tally->has_reason))
        tgh_record(s->check, todo->tally, item, todo->arch, outcome, tg_last_error());
    return outcome != TGH_SKIPPED && todo->tally->count[TGH_FAILED] < TGH_MAX_FAILURES;
}

/* The benchmarks' bf16 problems come first, so that a kernel's one variant is the one whose speed is
 * shown. */
static void compile_all(const session *s, const job *todo) {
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
        go_on = compile_one(s, todo, &compilation, item);
    tally->compiled += compilation.compiled;
    tally->accepted += compilation.accepted;
}

static bool do_job(void *context, size_t index) {
    const session *s = context;
    const job *todo = &s->jobs[s->first_job + index];
    if (s->check->summary && isatty(fileno(s->check->summary)))
        dprintf(fileno(s->check->summary), "\r%zu of %zu\033[K", s->first_job + index + 1, s->job_count);
    if (todo->arch) {
        compile_all(s, todo);
        return true;
    }
    if (todo->tally->count[TGH_FAILED] >= TGH_MAX_FAILURES) {
        todo->tally->left_out++;
        return true;
    }
    tgh_outcome outcome =
        tgh_try(&(tgh_trial){todo->item, todo->tally->impl, .is_watched = s->check->workers == 0});
    tgh_record(s->check, todo->tally, todo->item, NULL, outcome, tg_last_error());
    return outcome != TGH_FAILED || tg_synchronize(tgh_device_for(todo->tally->impl), NULL) == TG_OK;
}

static void job_lost(void *context, size_t index, const char *how) {
    const session *s = context;
    const job *todo = &s->jobs[s->first_job + index];
    tgh_record(s->check, todo->tally, todo->item, todo->arch, TGH_FAILED, how);
}

static tg_status do_jobs(session *s) {
    size_t ordinary = 0;
    while (ordinary < s->job_count && !s->jobs[ordinary].is_huge)
        ordinary++;
    tgh_pool pool = {ordinary, s->check->workers, s->check->seconds, s, do_job, job_lost, tgh_locate_fault};
    TGH_TRY(tgh_pool_run(&pool));
    int room = (int)((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / HUGE_CASE_BYTES);
    if (pool.workers > room)
        pool.workers = room ? room : 1;
    s->first_job = ordinary;
    pool.jobs = s->job_count - ordinary;
    return tgh_pool_run(&pool);
}

static tg_status shrink_failures(const session *s) {
    for (tgh_tally *tally = s->tallies; tally < s->tallies + s->tally_count; tally++) {
        if (!tally->first_failure.item.op)
            continue;
        TGH_TRY(tgh_shrink(tally->impl, s->check->seconds, &tally->first_failure));
        tgh_print_failure(s->check->failures, "shrunk to", tally->impl, &tally->first_failure);
    }
    return TG_OK;
}

tg_test_outcome tgh_run_check(const tgh_check *check, const tgh_cases *cases) {
    tgh_enable_cpu_checks();
    session s = {.check = check, .tally_count = list_tallies(check, cases, NULL)};
    size_t tally_bytes = (s.tally_count + 1) * sizeof *s.tallies;
    s.tallies = tgh_share(tally_bytes);
    if (!s.tallies)
        return TG_TEST_FAILED;
    list_tallies(check, cases, s.tallies);
    bool finished =
        list_jobs(&s) == TG_OK && do_jobs(&s) == TG_OK && (!check->shrink || shrink_failures(&s) == TG_OK);
    tg_test_outcome outcome = finished ? tgh_conclude(check, s.tallies, s.tally_count) : TG_TEST_FAILED;
    free(s.jobs);
    tgh_unshare(s.tallies, tally_bytes);
    return outcome;
}
