/* Runs many cases on many backends, and reports: what `tilegym check` and the generated tests both do. */
#ifndef TILEGYM_HARNESS_RUN_CHECK_H
#define TILEGYM_HARNESS_RUN_CHECK_H

#include "harness/cases/case.h"
#include <stdio.h>
#include <tilegym/expect.h>

enum { TGH_DEFAULT_SECONDS = 120 };

typedef struct tgh_check {
    const char *backends;     /* a comma list; NULL for all */
    bool needs_every_backend; /* one that can only skip fails */
    unsigned parts;   /* of tg_test_part. With TG_TEST_GPU too, compiling only stands in for a missing GPU */
    bool is_by_hand;  /* the user gave the cases, so none is passed over to save time */
    bool all;         /* compile every variant, and run what is slow or needs gigabytes */
    bool each_kernel; /* only the cases that reach a new kernel; needs `workers` to be 0 */
    bool shrink;
    bool verbose;     /* a line for every case */
    int workers;      /* 0 runs each case once in this process, for a debugger or a sanitizer */
    unsigned seconds; /* for each case in a worker */
    FILE *failures;
    FILE *summary; /* a line for each op and backend; may be NULL */
} tgh_check;

/* An op's cases must be next to each other. tg_last_error() sums up anything but a pass. */
tg_test_outcome tgh_run_check(const tgh_check *check, const tgh_cases *cases);

/* Turns on the host backend's shuffled blocks and bounds checks, unless the user has said otherwise. */
void tgh_enable_cpu_checks(void);
/* TILEGYM_BACKEND, or NULL. */
const char *tgh_default_backends(void);

#endif
