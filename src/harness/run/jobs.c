#include "harness/run/jobs.h"

#include "base/text.h"
#include "harness/run/variants.h"
#include <stdlib.h>
#include <string.h>

/* Past HEAVY_WORK a case takes the host a noticeable time. Past HUGE_ELEMENTS, few fit in memory at once. */
#define SEVERAL_TILES 0x1p12
#define LIGHT_ELEMENTS 0x1p15
#define HEAVY_WORK 0x1p27
#define HUGE_ELEMENTS 0x1p29

/* Each shape of a kernel that the CPU runs for a GPU costs a compile. A kernel over rows has one for every
 * width, and they differ less than a product's do. */
enum { PRODUCT_SHAPES = 6, OTHER_SHAPES = 3, MOST_SHAPES = 256 };

static bool compiles(const tgh_check *check, const tg_impl *impl) {
    bool by_nvrtc = impl->toolchain == TG_TOOLCHAIN_NVRTC;
    return (check->parts & TG_TEST_COMPILE) && (by_nvrtc || (check->backends && !tgh_runs_on_host(impl)));
}

static bool runs(const tgh_check *check, const tg_impl *impl) {
    return check->parts & (tgh_runs_on_host(impl) ? TG_TEST_HOST : TG_TEST_GPU);
}

static bool is_checked(const tgh_check *check, const tg_impl *impl) {
    return !check->on_cpu && tgh_lists(check->backends, impl->backend) &&
           (runs(check, impl) || compiles(check, impl));
}

/* CUDA Tile's shapes are other ones again, and each costs a compile. */
static bool is_checked_on_cpu(const tgh_check *check, const tg_impl *impl) {
    if (tgh_runs_on_host(impl))
        return false;
    if (check->on_cpu)
        return tgh_lists(check->backends, impl->backend);
    return check->adds_gpu_plans && (check->parts & TG_TEST_HOST) && tgh_lists(check->backends, "cpu") &&
           (check->all || impl->toolchain == TG_TOOLCHAIN_NVRTC);
}

size_t tgh_list_tallies(const tgh_check *check, const tgh_cases *cases, tgh_tally *tallies) {
    size_t count = 0;
    for (size_t first = 0, end = 0; first < cases->count; first = end) {
        const tg_op *op = cases->at[first].op;
        while (end < cases->count && cases->at[end].op == op)
            end++;
        const tg_impl *impl;
        for (size_t i = 0; (impl = tg_impl_at(op, i)); i++) {
            for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
                if (!(on_cpu ? is_checked_on_cpu : is_checked)(check, impl))
                    continue;
                if (tallies)
                    tallies[count] = (tgh_tally){.op = op,
                                                 .impl = impl,
                                                 .is_on_cpu = on_cpu,
                                                 .first = cases->at + first,
                                                 .end = cases->at + end};
                count++;
            }
        }
    }
    return count;
}

/* On the host, only the first heavy case of each type runs, and the reference's own loops get the light
 * ones. */
static bool is_worth_running(const tgh_agenda *agenda, const tg_impl *impl, const tgh_case *item,
                             uint32_t *heavy_types) {
    const tgh_check *check = agenda->check;
    tgh_traits traits = tgh_traits_of(item);
    if (!strcmp(impl->backend, "reference"))
        return check->is_by_hand
                   ? check->backends || traits.work <= TGH_THOROUGH
                   : !item->is_drawn && traits.work <= TGH_QUICK / 2.0 && traits.elements <= LIGHT_ELEMENTS;
    if (check->is_by_hand)
        return true;
    if (!tgh_runs_on_host(impl))
        return check->all || !traits.is_far;
    if (traits.elements > HUGE_ELEMENTS)
        return !agenda->has_gpu;
    if (traits.work <= HEAVY_WORK || check->all)
        return true;
    bool is_first = !(*heavy_types & TG_TYPE(item->dtype));
    *heavy_types |= TG_TYPE(item->dtype);
    return is_first;
}

static void list_runs(tgh_agenda *agenda, tgh_tally *tally) {
    const tg_impl *impl = tally->impl;
    bool on_gpu = !tgh_runs_on_host(impl);
    uint32_t heavy_types = 0;

    for (const tgh_case *item = tally->first; item < tally->end; item++) {
        if (!is_worth_running(agenda, impl, item, &heavy_types))
            continue;
        tgh_traits traits = tgh_traits_of(item);
        if (on_gpu && !agenda->has_gpu)
            tgh_record(agenda->check, tally, item, NULL, TGH_SKIPPED, agenda->why_no_gpu);
        else
            agenda->jobs[agenda->job_count++] = (tgh_job){
                tally, item, .is_huge = traits.elements > HUGE_ELEMENTS || (on_gpu && traits.is_far)};
    }
}

/* The shapes of one backend's kernels that have been let in. */
typedef struct shapes {
    tgh_seen seen;
    const tg_kernel *kernel[MOST_SHAPES];
    int count;
    bool takes_all;
} shapes;

static bool has_room(const shapes *taken, const tg_launch *launch) {
    int same = 0;
    for (int i = 0; i < taken->count; i++)
        same += taken->kernel[i] == launch->kernel;
    return tgh_has_seen(&taken->seen, tgh_shape_hash(launch)) || taken->takes_all ||
           same < (launch->map == TG_MAP_MMA ? PRODUCT_SHAPES : OTHER_SHAPES);
}

static bool is_the_hosts(const tg_plan *plan) {
    const tg_launch *only = tg_plan_step_count(plan) == 1 ? tg_plan_launch(plan, 0) : NULL;
    return only && !memcmp(only->tile, only->kernel->host_tile, sizeof only->tile);
}

/* Gives a hash of the plan's launches, or 0 if they are not to run. */
static uint64_t let_in(shapes *taken, const tg_plan *plan, bool *is_new) {
    if (!tgh_has_only_tile_kernels(plan) || (is_the_hosts(plan) && !taken->takes_all))
        return 0;
    for (size_t step = 0; step < tg_plan_step_count(plan); step++)
        if (!has_room(taken, tg_plan_launch(plan, step)))
            return 0;
    uint64_t hash = 0;
    for (size_t step = 0; step < tg_plan_step_count(plan); step++) {
        const tg_launch *launch = tg_plan_launch(plan, step);
        if (tgh_is_new(&taken->seen, tgh_shape_hash(launch)) && taken->count < MOST_SHAPES) {
            taken->kernel[taken->count++] = launch->kernel;
            *is_new = true;
        }
        hash = tgi_hash(tgi_hash(hash, tgh_shape_hash(launch)), (uint64_t)launch->blocks);
    }
    return hash;
}

/* A case runs once for each architecture whose launches differ. */
static void list_runs_on_cpu(tgh_agenda *agenda, tgh_tally *tally) {
    const tgh_check *check = agenda->check;
    const char *const *archs = check->on_cpu ? TG_LINES(check->on_cpu) : TGH_ARCHS;
    shapes taken = {.takes_all = check->all || check->on_cpu};
    for (const tgh_case *item = tally->first; item < tally->end; item++) {
        if (check->is_by_hand && check->on_cpu) {
            agenda->jobs[agenda->job_count++] = (tgh_job){tally, item, .arch = check->on_cpu};
            continue;
        }
        uint64_t earlier = 0;
        for (const char *const *arch = archs; *arch && tgh_traits_of(item).work <= HEAVY_WORK; arch++) {
            tg_target target;
            tg_plan *plan;
            if (tg_describe_target(*arch, &target) != TG_OK ||
                tgh_draft_for(item, tally->impl, &target, &plan) != TG_OK)
                continue;
            bool is_new = false;
            uint64_t hash = let_in(&taken, plan, &is_new);
            bool is_worth_it = is_new || item->is_drawn || check->all || check->on_cpu ||
                               tgh_traits_of(item).work <= TGH_QUICK / 4.0;
            if (hash && hash != earlier && is_worth_it)
                agenda->jobs[agenda->job_count++] = (tgh_job){tally, item, *arch, .is_early = is_new};
            earlier = hash;
            tg_plan_destroy(plan);
        }
    }
}

/* Keeps, of one backend's jobs from `first` on, those that reach a new kernel. Middling cases get the first
 * turn: they have several tiles, and are still quick under a sanitizer. */
static void keep_each_kernel(tgh_agenda *agenda, size_t first) {
    tgh_seen seen = {0};
    size_t kept = first;
    for (int turn = 0; turn < 2; turn++) {
        for (size_t i = kept; i < agenda->job_count; i++) {
            tgh_job next = agenda->jobs[i];
            tgh_traits traits = tgh_traits_of(next.item);
            bool is_middling = traits.elements >= SEVERAL_TILES && traits.work <= TGH_THOROUGH;
            if ((is_middling || turn == 1) && tgh_reaches_new_kernel(next.item, next.tally->impl, &seen)) {
                agenda->jobs[i] = agenda->jobs[kept];
                agenda->jobs[kept++] = next;
            }
        }
    }
    agenda->job_count = kept;
}

/* Huge ones last. Otherwise the backends take turns, so that workers seldom compile the same kernel at
 * once. */
static int compare_jobs(const void *left, const void *right) {
    const tgh_job *a = left, *b = right;
    ptrdiff_t a_place = a->item ? a->item - a->tally->first : -1,
              b_place = b->item ? b->item - b->tally->first : -1;
    if (a->is_huge != b->is_huge)
        return a->is_huge - b->is_huge;
    if (a->is_early != b->is_early)
        return b->is_early - a->is_early;
    return a_place != b_place ? (int)(a_place - b_place) : (int)(a->tally - b->tally);
}

bool tgh_wants_gpu(const tgh_agenda *agenda) {
    for (const tgh_tally *tally = agenda->tallies; tally < agenda->tallies + agenda->tally_count; tally++)
        if (!tally->is_on_cpu && !tgh_runs_on_host(tally->impl) && runs(agenda->check, tally->impl))
            return true;
    return false;
}

tg_status tgh_list_jobs(tgh_agenda *agenda) {
    size_t most = 1;
    for (const tgh_tally *tally = agenda->tallies; tally < agenda->tallies + agenda->tally_count; tally++)
        most += TGH_ARCH_COUNT * (size_t)(tally->end - tally->first + 1);
    agenda->jobs = calloc(most, sizeof *agenda->jobs);
    if (!agenda->jobs)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for %zu jobs", most);
    for (tgh_tally *tally = agenda->tallies; tally < agenda->tallies + agenda->tally_count; tally++) {
        if (tally->is_on_cpu) {
            list_runs_on_cpu(agenda, tally);
            continue;
        }
        size_t first = agenda->job_count;
        if (runs(agenda->check, tally->impl))
            list_runs(agenda, tally);
        if (agenda->check->each_kernel)
            keep_each_kernel(agenda, first);
        for (const char *const *arch = TGH_ARCHS; *arch; arch++)
            if (compiles(agenda->check, tally->impl) && !agenda->has_gpu &&
                tgh_lists(agenda->check->compiles_for, *arch))
                agenda->jobs[agenda->job_count++] = (tgh_job){tally, .arch = *arch};
    }
    qsort(agenda->jobs, agenda->job_count, sizeof *agenda->jobs, compare_jobs);
    return TG_OK;
}
