/* The result files of tilegym_bench, as `compare` and `report` read them. docs/benchmarking.md has the
 * format. */
#ifndef TILEGYM_HARNESS_RESULTS_RESULTS_H
#define TILEGYM_HARNESS_RESULTS_RESULTS_H

#include <tilegym/op.h>

enum { TGH_RESULTS_FORMAT = 1 };

/* What the device can do per second, as measured in the run; 0 where that is unknown. */
typedef struct tgh_ceiling {
    double flops, bytes;
} tgh_ceiling;

typedef enum tgh_result_kind { TGH_RESULT_TIMED, TGH_RESULT_FAILED, TGH_RESULT_DECLINED } tgh_result_kind;

/* One backend on one problem, with all its repetitions. No string is NULL or holds a control character. */
typedef struct tgh_result {
    const char *op, *problem, *backend;
    tgh_result_kind kind;
    const char *reason; /* why it was not timed */

    const char *arithmetic; /* the type whose ceiling applies: "bf16", "tf32" */
    const char *baseline;   /* the backend that it is compared with */
    double flops, bytes;    /* of one call */
    double *samples;        /* seconds per call, ascending */
    size_t sample_count;
    double seconds; /* their median */
    tgh_ceiling ceiling;
    bool above_hardware;
} tgh_result;

typedef struct tgh_results {
    const char *path;
    const char *device, *driver, *nvrtc, *commit, *date; /* "" if unknown */
    bool complete;                                       /* the run was not interrupted */
    tgh_result *at;                                      /* by op, problem and backend */
    size_t count;
    double bandwidth;
    struct cJSON *document; /* owns the strings */
} tgh_results;

/* Each failure names the file and the cause, and leaves nothing to free. `path` is borrowed. */
tg_status tgh_results_read(const char *path, tgh_results *results);
tg_status tgh_results_parse(const char *path, const char *text, size_t size, tgh_results *results);
void tgh_results_free(tgh_results *results);

/* A backend's result on the problem of `like`, which may be of another file. NULL if there is none. */
const tgh_result *tgh_results_find(const tgh_results *results, const tgh_result *like, const char *backend);

typedef enum tgh_trend { TGH_FASTER, TGH_SLOWER, TGH_SAME, TGH_UNDECIDED } tgh_trend;

typedef struct tgh_change {
    tgh_trend trend;
    double ratio;     /* the new median time over the old */
    double low, high; /* its 95% interval; 0 and infinity if there are too few samples */
} tgh_change;
/* Of two timed results. Changes below `threshold`, such as 0.03, count as none. */
tgh_change tgh_results_compare(const tgh_result *before, const tgh_result *after, double threshold);

/* A call under its roofline. */
typedef struct tgh_standing {
    bool is_compute_bound;
    double rate;  /* FLOP/s if so, else bytes/s */
    double share; /* of the ceiling on that rate; 0 where that is unknown */
} tgh_standing;
tgh_standing tgh_stand(double flops, double bytes, double seconds, tgh_ceiling ceiling);

/* Three significant digits and a unit: "183 us", "3.04 TB/s". */
typedef struct tgh_figure {
    char text[32];
} tgh_figure;
tgh_figure tgh_figure_of(double value, const char *unit);
tgh_figure tgh_rate_figure(tgh_standing standing);

#endif
