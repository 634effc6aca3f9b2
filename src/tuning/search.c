/* Settles a plan's choices one after the other. For each, threads compile the configurations; then these are
 * checked, and timed in turns so that all meet the same clocks and temperature. */
#include "tuning/search.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/system/machine.h"
#include "base/text.h"
#include "base/workers.h"
#include "measure/turns.h"
#include "tuning/bench.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 11, MOST_RUNS = 512 };
static const double DEFAULT_SECONDS = 10, ROUND_SECONDS = 2e-3;
static const double CLEAR_GAIN = 0.98; /* nearer the default than this is noise */

typedef struct candidate {
    tgi_choices choices;
    tg_plan *plan; /* NULL once it has a fault */
    char fault[1024];
} candidate;

typedef struct contest {
    const tgi_plan_request *request;
    int choice;
    tgi_offer offer;
    double deadline;
    atomic_int next; /* to compile */
    candidate at[TG_MAX_CONFIGS];
    tgi_bench *bench;
    int runs; /* in a round */
    tgi_timing timing[TG_MAX_CONFIGS];
} contest;

static void disqualify(candidate *each, const char *fault) {
    tgi_format(each->fault, sizeof each->fault, "%s", fault);
    tg_plan_destroy(each->plan);
    each->plan = NULL;
}

static void *compile_some(void *shared) {
    contest *field = shared;
    for (int i = field->next++; i < field->offer.count; i = field->next++) {
        candidate *each = &field->at[i];
        tgi_plan_request request = *field->request;
        request.choices = &each->choices;
        if (i > 0 && tgi_seconds() >= field->deadline) /* the default is always tried */
            disqualify(each, "the time was up");
        else if (tgi_plan_make(&request, &each->plan) != TG_OK)
            disqualify(each, tg_last_error());
    }
    return NULL;
}

static void compile_all(contest *field) {
    int core_count = tgi_core_count(), started = 0;
    pthread_t helpers[TG_MAX_CONFIGS];
    while (started + 1 < core_count && started + 1 < field->offer.count &&
           pthread_create(&helpers[started], NULL, compile_some, field) == 0)
        started++;
    compile_some(field);
    for (int i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
}

static tg_status take_turn(void *shared, size_t contender, double *seconds) {
    const contest *field = shared;
    const tg_plan *plan = field->at[contender].plan;
    return plan ? tgi_bench_time(field->bench, plan, field->runs, seconds) : TG_OK;
}

static tg_status time_all(contest *field) {
    double once = 0;
    TG_TRY(tgi_bench_time(field->bench, field->at[0].plan, 1, &once));
    field->runs = (int)fmin(ceil(ROUND_SECONDS / once), MOST_RUNS);
    tgi_turns turns = {
        (size_t)field->offer.count, FEWEST_ROUNDS, MOST_ROUNDS, field->deadline, take_turn, field};
    return tgi_take_turns(&turns, field->timing);
}

static int winner_of(const contest *field) {
    int best = 0;
    for (int i = 1; i < field->offer.count; i++)
        if (field->at[i].plan && field->timing[i].median < field->timing[best].median)
            best = i;
    return field->timing[best].median < CLEAR_GAIN * field->timing[0].median ? best : 0;
}

static void report(const contest *field, int winner, const tg_tuning_options *options) {
    for (int i = 0; options->visit && i < field->offer.count; i++) {
        const candidate *each = &field->at[i];
        tg_tuning_trial trial = {.backend = field->at[0].plan->backend,
                                 .choice = field->choice,
                                 .config = field->offer.configs[i].name,
                                 .fault = each->plan ? NULL : each->fault,
                                 .seconds = field->timing[i].median,
                                 .is_default = i == 0,
                                 .is_kept = i == winner};
        options->visit(&trial, options->context);
    }
}

/* Later choices may depend on this one, so `best` gets the winner's offers too. */
static tg_status hold(contest *field, const tg_tuning_options *options, tgi_choices *best) {
    for (int i = 0; i < field->offer.count; i++) {
        tgi_picks *wanted = &field->at[i].choices.wanted;
        *wanted = best->taken;
        wanted->at[field->choice] = field->offer.configs[i];
        wanted->count = field->choice + 1;
    }
    compile_all(field);
    for (int i = 0; i < field->offer.count; i++)
        if (field->at[i].plan && tgi_bench_check(field->bench, field->at[i].plan) != TG_OK)
            disqualify(&field->at[i], tg_last_error());
    if (!field->at[0].plan)
        return TGI_FAIL(TG_ERR_RUNTIME, "the default configuration fails when run again: %s",
                        field->at[0].fault);
    TG_TRY(time_all(field));
    int winner = winner_of(field);
    report(field, winner, options);
    *best = field->at[winner].choices;
    return TG_OK;
}

static tg_status settle(const tgi_plan_request *request, tgi_bench *bench, const tg_tuning_options *options,
                        int choice, double deadline, tgi_choices *best) {
    contest *field = calloc(1, sizeof *field);
    if (!field)
        return TGI_OUT_OF_MEMORY();
    field->request = request;
    field->bench = bench;
    field->choice = choice;
    field->offer = best->offers[choice];
    field->deadline = deadline;
    tg_status status = hold(field, options, best);
    for (int i = 0; i < field->offer.count; i++)
        tg_plan_destroy(field->at[i].plan);
    free(field);
    return status;
}

tg_status tgi_search(const tgi_plan_request *request, const tg_plan *untuned,
                     const tg_tuning_options *options, tgi_picks *fastest) {
    double end = tgi_seconds() + (options->seconds > 0 ? options->seconds : DEFAULT_SECONDS);
    tgi_choices best = *request->choices;
    tg_call call = *request->call;
    call.backend = untuned->backend; /* a configuration that is declined must not fall to another backend */
    tgi_plan_request trial = {.op = request->op, .call = &call};
    tgi_bench *bench = NULL;
    tg_status status = tgi_bench_create(untuned, &call, &bench);
    for (int choice = 0; status == TG_OK && choice < best.taken.count; choice++) {
        double now = tgi_seconds(), share = (end - now) / (best.taken.count - choice);
        status = settle(&trial, bench, options, choice, now + share, &best);
    }
    tgi_bench_destroy(bench);
    *fastest = best.taken;
    return status;
}
