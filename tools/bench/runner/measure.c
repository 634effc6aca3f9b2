#include "harness/judge/verify.h"
#include "harness/operands/operands.h"
#include "runner.h"

#include <stdlib.h>
#include <string.h>

/* Reading alone can beat a copy by several percent, and clocks wander. More than this is not believed. */
static const double highest_credible_share = 1.15;

/* One repetition of a problem. Its contenders share the operands. */
typedef struct contest {
    bench_problem *problem;
    tg_device device;
    tgh_operands *operands;
    tgh_call *sets;
    /* The entries that have a plan and have passed their first check. */
    size_t count;
    bench_entry **entries;
    tgh_timer **timers;
} contest;

static bench_repetition *latest(bench_entry *entry) {
    return &entry->repetitions[entry->problem->repetition_count - 1];
}

static void fail(bench_entry *entry, const char *when, const char *why) {
    latest(entry)->error = new_text("%s: %s", when, why);
}

static tg_status check(const contest *c, tgh_timer *timer, tg_status (*run)(tgh_timer *, size_t), size_t set,
                       bool is_unused) {
    tg_status status = is_unused ? TG_OK : tgh_operands_reset(c->operands, set);
    if (status == TG_OK)
        status = run(timer, set);
    return status == TG_OK ? tgh_verify(c->operands, set, TGH_QUICK) : status;
}

static void admit(contest *c, bench_entry *entry) {
    size_t set = c->count % c->problem->sets; /* an unused one saves a reset */
    tgh_timer *timer = NULL;
    tg_status status = tgh_timer_create(entry->plan, c->device, c->sets, c->problem->sets, &timer);
    if (status == TG_OK)
        status = check(c, timer, tgh_timer_call, set, set == c->count);
    if (status != TG_OK) {
        fail(entry, "before timing", tg_last_error());
        tgh_timer_destroy(timer);
        tgh_operands_reset(c->operands, set); /* the others must not be timed on what it spoilt */
        return;
    }
    c->entries[c->count] = entry;
    c->timers[c->count++] = timer;
}

static void time_and_recheck(const contest *c, tgh_budget budget) {
    tgi_timing *timings = must_have(calloc(c->count, sizeof *timings));
    tg_status status = tgh_time_in_turns(c->timers, c->count, budget, timings);
    char *why = status == TG_OK ? NULL : new_text("%s", tg_last_error());
    for (size_t i = 0; i < c->count; i++) {
        latest(c->entries[i])->timing = timings[i];
        if (why)
            fail(c->entries[i], "while timing", why);
        else if (check(c, c->timers[i], tgh_timer_replay, c->problem->sets - 1, false) != TG_OK)
            fail(c->entries[i], "after timing", tg_last_error());
    }
    free(why);
    free(timings);
}

static void add_repetition(bench_problem *problem) {
    problem->repetition_count++;
    for (size_t i = 0; i < problem->entry_count; i++) {
        bench_entry *entry = &problem->entries[i];
        entry->repetitions = must_have(
            reallocarray(entry->repetitions, (size_t)problem->repetition_count, sizeof(bench_repetition)));
        *latest(entry) = (bench_repetition){.error = entry->plan ? NULL : new_text("%s", entry->why_no_plan)};
    }
}

void measure_problem(bench_problem *problem, tg_device device, tgh_budget budget) {
    add_repetition(problem);
    contest c = {.problem = problem,
                 .device = device,
                 .sets = must_have(calloc(problem->sets, sizeof(tgh_call))),
                 .entries = must_have(calloc(problem->entry_count, sizeof(void *))),
                 .timers = must_have(calloc(problem->entry_count, sizeof(void *)))};
    bool has_operands = tgh_operands_create(&problem->item, device, problem->sets, &c.operands) == TG_OK;
    for (size_t set = 0; has_operands && set < problem->sets; set++)
        tgh_operands_call(c.operands, set, &c.sets[set]);
    for (size_t i = 0; i < problem->entry_count; i++) {
        if (problem->entries[i].plan && has_operands)
            admit(&c, &problem->entries[i]);
        else if (problem->entries[i].plan)
            fail(&problem->entries[i], "making the operands", tg_last_error());
    }
    if (c.count > 0)
        time_and_recheck(&c, budget);

    for (size_t i = 0; i < c.count; i++)
        tgh_timer_destroy(c.timers[i]);
    tgh_operands_destroy(has_operands ? c.operands : NULL);
    free(c.timers);
    free(c.entries);
    free(c.sets);
}

/* The vendor's library where it ran, else the op's tile kernel, else the entry itself. */
static const bench_entry *baseline_for(const bench_entry *entry, int repetition) {
    static const char *const baselines[] = {"cublas", "cuda", "cpu"};
    const bench_problem *problem = entry->problem;
    for (size_t rank = 0; rank < sizeof baselines / sizeof *baselines; rank++)
        for (const bench_entry *other = problem->entries; other < problem->entries + problem->entry_count;
             other++)
            if (!strcmp(other->backend, baselines[rank]) && !other->repetitions[repetition].error)
                return other;
    return entry;
}

bench_verdict judge(const bench_entry *entry, int repetition) {
    const bench_problem *problem = entry->problem;
    double seconds = entry->repetitions[repetition].timing.median;
    bench_verdict verdict = {.standing = tgh_stand(problem->flops, problem->bytes, seconds, problem->ceiling),
                             .baseline = baseline_for(entry, repetition)};
    verdict.above_hardware = verdict.standing.share > highest_credible_share;
    verdict.speedup = verdict.baseline->repetitions[repetition].timing.median / seconds;
    return verdict;
}
