/* Times plans against each other. docs/benchmarking.md explains the method. */
#ifndef TILEGYM_HARNESS_TIMING_TIMING_H
#define TILEGYM_HARNESS_TIMING_TIMING_H

#include "harness/cases/call.h"
#include "measure/turns.h"

enum { TGH_MAX_SETS = 64 };

/* How many sets of operands it takes for each to have left the device's cache when its turn comes again. */
size_t tgh_sets_to_rotate(tg_device device, double bytes_per_set);

/* One plan, ready to run on each of several sets of operands in turn. */
typedef struct tgh_timer tgh_timer;

/* Brings its own stream and workspace. The plan is one made for a single backend, asked for by name. It and
 * the calls must outlive the timer. */
tg_status tgh_timer_create(const tg_plan *plan, tg_device device, const tgh_call *sets, size_t count,
                           tgh_timer **timer);
void tgh_timer_destroy(tgh_timer *timer); /* NULL is allowed */
/* Runs the plan once on a set, and waits. This comes first: a call that has run once can be captured. */
tg_status tgh_timer_call(tgh_timer *timer, size_t set);
/* The same in the way that is timed, which on a GPU is from a graph. */
tg_status tgh_timer_replay(tgh_timer *timer, size_t set);

/* Each is per contender. */
typedef struct tgh_budget {
    double seconds, warmup_seconds;
} tgh_budget;

/* Sizes each timer's round to the budget, and has them take turns. */
tg_status tgh_time_in_turns(tgh_timer *const *timers, size_t count, tgh_budget budget, tgi_timing *timings);

#endif
