/* The op `twice`, whose configurations are callbacks that differ in a counted cost, or are wrong. */
#ifndef TILEGYM_TESTS_TUNING_TWICE_H
#define TILEGYM_TESTS_TUNING_TWICE_H

#include <stdatomic.h>
#include <tilegym/op.h>

enum { PLAIN, QUICK, WRONG, LAZY, BROKEN, WAYS };

typedef struct twice_state {
    long cost[WAYS];         /* of a run, in microseconds */
    atomic_long clock, runs; /* the sum of those costs, and their number */
    atomic_int last_way, last_second_way;
} twice_state;

extern twice_state twice;

#endif
