/* What a check is asked to do. */
#ifndef TILEGYM_HARNESS_RUN_SETTINGS_H
#define TILEGYM_HARNESS_RUN_SETTINGS_H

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
    bool adds_gpu_plans;      /* where `cpu` runs, so do the GPU backends' plans, on the CPU */
    const char *compiles_for; /* with no GPU, only this one of TGH_ARCHS; NULL for all */
    const char *on_cpu; /* an architecture: nothing runs but the plans for it, on the CPU; may be NULL */
    bool margins;       /* the summary says how much of each bound was taken */
    bool shrink;
    bool verbose;     /* a line for every case */
    int workers;      /* 0 runs each case once in this process, for a debugger or a sanitizer */
    unsigned seconds; /* for each case in a worker */
    FILE *failures;
    FILE *summary; /* a line for each op and backend; may be NULL */
} tgh_check;

#endif
