/* Times contenders in turns, so that all meet the same clocks and temperature. */
#ifndef TILEGYM_MEASURE_TURNS_H
#define TILEGYM_MEASURE_TURNS_H

#include <tilegym/tilegym.h>

enum { TGI_MAX_ROUNDS = 256 };

typedef struct tgi_timing {
    int rounds;
    double seconds[TGI_MAX_ROUNDS]; /* per call, in each round */
    double median;
} tgi_timing;

typedef struct tgi_turns {
    size_t contenders;
    int fewest_rounds, most_rounds;
    double deadline; /* by tgi_seconds(); after it, only the fewest rounds are begun */
    /* Runs one contender for one round, and gives its seconds per call. */
    tg_status (*take)(void *context, size_t contender, double *seconds);
    void *context;
} tgi_turns;

/* Fills in a timing for each contender. */
tg_status tgi_take_turns(const tgi_turns *turns, tgi_timing *timings);

/* Sorts the values, of which there is at least one. */
double tgi_median(double *values, size_t count);

#endif
