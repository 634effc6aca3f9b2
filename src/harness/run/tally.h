/* How one backend has fared on one op, and how that is told. */
#ifndef TILEGYM_HARNESS_RUN_TALLY_H
#define TILEGYM_HARNESS_RUN_TALLY_H

#include "harness/run/settings.h"
#include "harness/run/shrink.h"
#include "harness/run/trial.h"
#include <stdatomic.h>

/* More failures would only bury the first ones. */
enum { TGH_MAX_FAILURES = 4 };

/* The case that took the most of a bound. */
typedef struct tgh_closest {
    double share;
    const tgh_case *item;
    const char *on_cpu;
} tgh_closest;

/* The part that workers share. */
typedef struct tgh_score {
    atomic_int count[TGH_OUTCOMES];
    /* Cases with elements: the empty ones pass even where a backend cannot run. */
    atomic_int exercised, accepted; /* that passed, and that a described GPU took */
    atomic_int compiled, left_out;
    atomic_bool has_reason;
    char reason[256]; /* of a skip */
    tgh_failure first_failure;
} tgh_score;

typedef struct tgh_tally {
    const tg_op *op;
    const tg_impl *impl;
    bool is_on_cpu;              /* it counts the runs of a GPU backend's plans on the CPU */
    const tgh_case *first, *end; /* the op's cases */
    tgh_score *score;
    tgh_closest worst, rms;
} tgh_tally;

/* Counts an outcome, and explains a failure. `item` is NULL for the backend as a whole, and `arch` unless it
 * was compiled or planned for one. */
void tgh_record(const tgh_check *check, tgh_tally *tally, const tgh_case *item, const char *arch,
                tgh_outcome outcome, const char *why);
/* In the parent, once the workers have ended. */
void tgh_note_shares(tgh_tally *tally, const tgh_case *item, const char *arch, tgi_shares shares);
/* Only on a terminal. `to` may be NULL. */
void tgh_print_progress(FILE *to, size_t done, size_t all);
void tgh_print_failure(FILE *to, const char *title, const tg_impl *impl, const tgh_failure *failure);
/* Fails the backends that ran no case, prints the summary, and gives the verdict. */
tg_test_outcome tgh_conclude(const tgh_check *check, tgh_tally *tallies, size_t count);

#endif
