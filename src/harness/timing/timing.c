#include "harness/timing/timing.h"

#include "base/clock.h"
#include "base/system/machine.h"
#include "harness/timing/graph.h"

#include <math.h>
#include <stdlib.h>

/* Short enough that a GPU's clocks change little from one contender's turn to the next. */
static const double round_seconds = 0.015;
/* A graph this long hides the gap between two launches of it. */
static const double graph_seconds = 0.003;
enum { USUAL_ROUNDS = 7, FEWEST_ROUNDS = 5, MAX_CALLS_PER_GRAPH = 512 };
enum { CACHE_MULTIPLE = 4, ASSUMED_CACHE_BYTES = 32 << 20 };

struct tgh_timer {
    const tg_plan *plan;
    tg_device device;
    const tgh_call *sets;
    size_t set_count, next_set;
    tg_stream stream;
    tg_tensor workspace;

    /* A round repeats a batch of calls. On a GPU the batch is a graph. */
    int64_t batch_calls, round_batches;
    tgh_graph *graph;
};

static double cache_bytes(tg_device device) {
    tg_target target;
    if (device != TG_HOST && tg_device_target(device, &target) == TG_OK)
        return (double)target.l2_bytes;
    size_t last_level = tgi_last_level_cache_bytes();
    return last_level > 0 ? (double)last_level : ASSUMED_CACHE_BYTES;
}

static double clamp(double value, double low, double high) { return fmin(fmax(value, low), high); }

size_t tgh_sets_to_rotate(tg_device device, double bytes_per_set) {
    return (size_t)clamp(ceil(CACHE_MULTIPLE * cache_bytes(device) / fmax(bytes_per_set, 1)), 2,
                         TGH_MAX_SETS);
}

tg_status tgh_timer_create(const tg_plan *plan, tg_device device, const tgh_call *sets, size_t count,
                           tgh_timer **timer) {
    tgh_timer *made = malloc(sizeof *made);
    *timer = NULL;
    if (!made)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "no memory for a timer");
    int64_t workspace_bytes = (int64_t)tg_plan_workspace_size(plan);
    *made = (tgh_timer){.plan = plan,
                        .device = device,
                        .sets = sets,
                        .set_count = count,
                        .workspace = tg_view(NULL, TG_BOOL, device, 1, &workspace_bytes)};
    tg_status status = tg_stream_create(device, &made->stream);
    if (status == TG_OK && workspace_bytes > 0)
        status = tg_alloc(&made->workspace);
    if (status == TG_OK)
        *timer = made;
    else
        tgh_timer_destroy(made);
    return status;
}

void tgh_timer_destroy(tgh_timer *timer) {
    if (!timer)
        return;
    tgh_graph_destroy(timer->graph);
    tg_free(&timer->workspace);
    if (timer->stream)
        tg_stream_destroy(timer->device, timer->stream);
    free(timer);
}

/* ---- Batches ---- */

static tg_status enqueue_batch(void *context) {
    tgh_timer *timer = context;
    tg_status status = TG_OK;
    for (int64_t i = 0; i < timer->batch_calls && status == TG_OK; i++) {
        tg_call call = timer->sets[timer->next_set].call;
        call.backend = tg_plan_backend(timer->plan);
        call.stream = timer->stream;
        call.workspace = timer->workspace.data;
        call.workspace_size = (size_t)timer->workspace.shape[0];
        status = tg_plan_run(timer->plan, &call);
        timer->next_set = (timer->next_set + 1) % timer->set_count;
    }
    return status;
}

static tg_status set_batch(tgh_timer *timer, size_t first_set, int64_t calls) {
    tgh_graph_destroy(timer->graph);
    timer->graph = NULL;
    timer->next_set = first_set;
    timer->batch_calls = calls;
    if (timer->device == TG_HOST)
        return TG_OK;
    return tgh_graph_capture(timer->device, timer->stream, enqueue_batch, timer, &timer->graph);
}

static tg_status time_batches(tgh_timer *timer, int64_t batches, double *seconds_per_call) {
    tg_status status = TG_OK;
    double seconds = 0;
    if (timer->graph) {
        status = tgh_graph_time(timer->graph, batches, &seconds);
    } else {
        double start = tgi_seconds();
        for (int64_t batch = 0; batch < batches && status == TG_OK; batch++)
            status = enqueue_batch(timer);
        seconds = tgi_seconds() - start;
    }
    *seconds_per_call = fmax(seconds / (double)(batches * timer->batch_calls), 1e-9);
    return status;
}

tg_status tgh_timer_call(tgh_timer *timer, size_t set) {
    timer->next_set = set;
    timer->batch_calls = 1;
    tg_status status = enqueue_batch(timer);
    return status == TG_OK ? tg_synchronize(timer->device, timer->stream) : status;
}

tg_status tgh_timer_replay(tgh_timer *timer, size_t set) {
    double unused;
    tg_status status = set_batch(timer, set, 1);
    return status == TG_OK ? time_batches(timer, 1, &unused) : status;
}

/* ---- Rounds ---- */

/* Sizes a round to last about `seconds`, and warms up on the way. *expected is how long it will last. */
static tg_status calibrate(tgh_timer *timer, double seconds, double warmup_seconds, double *expected) {
    int64_t pass = timer->device == TG_HOST ? 1 : (int64_t)timer->set_count; /* a graph holds every set */
    double per_call = 0;
    tg_status status = set_batch(timer, 0, pass);
    if (status == TG_OK)
        status = time_batches(timer, 1, &per_call);
    if (status != TG_OK)
        return status;

    double passes = clamp(fmin(graph_seconds, seconds) / (per_call * (double)pass), 1,
                          (double)MAX_CALLS_PER_GRAPH / (double)pass);
    if (passes >= 2)
        status = set_batch(timer, 0, (int64_t)passes * pass);
    double batch_calls = (double)timer->batch_calls;
    if (status == TG_OK)
        status = time_batches(timer, 1 + (int64_t)(warmup_seconds / (per_call * batch_calls)), &per_call);
    timer->round_batches = (int64_t)fmax(1, round(seconds / (per_call * batch_calls)));
    *expected = (double)timer->round_batches * batch_calls * per_call;
    return status;
}

static tg_status take_turn(void *timers, size_t contender, double *seconds) {
    tgh_timer *timer = ((tgh_timer *const *)timers)[contender];
    return time_batches(timer, timer->round_batches, seconds);
}

tg_status tgh_time_in_turns(tgh_timer *const *timers, size_t count, tgh_budget budget, tgi_timing *timings) {
    double turn = clamp(round_seconds, budget.seconds / TGI_MAX_ROUNDS, budget.seconds / USUAL_ROUNDS);
    double all_turns = 0;
    for (size_t i = 0; i < count; i++) {
        double expected = 0;
        tg_status status = calibrate(timers[i], turn, budget.warmup_seconds, &expected);
        if (status != TG_OK)
            return status;
        all_turns += expected;
    }

    int rounds = (int)clamp(round(budget.seconds * (double)count / all_turns), FEWEST_ROUNDS, TGI_MAX_ROUNDS);
    tgi_turns turns = {count, rounds, rounds, .take = take_turn, .context = (void *)timers};
    return tgi_take_turns(&turns, timings);
}
