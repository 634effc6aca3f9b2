/* Times plans against each other. docs/benchmarking.md explains the method. */
#ifndef TILEGYM_HARNESS_TIMING_TIMING_H
#define TILEGYM_HARNESS_TIMING_TIMING_H

#include "harness/operands/operands.h"

enum { TGH_MAX_SETS = 64, TGH_MAX_ROUNDS = 256 };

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

typedef struct tgh_timing {
    int rounds;
    double seconds[TGH_MAX_ROUNDS]; /* per call, in each round */
    double median;
} tgh_timing;

/* The timers take turns in short rounds, so that all meet the same clocks and temperature. */
tg_status tgh_time_in_turns(tgh_timer *const *timers, size_t count, tgh_budget budget, tgh_timing *timings);

/* Sorts the values, of which there is at least one. */
double tgh_median(double *values, size_t count);

#endif
