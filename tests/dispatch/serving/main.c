/* tilegym_serving: how long a server's calls keep the host waiting. It replays one layer at 1 to 2,048 rows,
 * and waits for the GPU after each size. Each part is a new process with an empty cache. The exit status is 1
 * if a figure misses its aim. */
#include "base/clock.h"
#include "base/files.h"
#include "base/system/machine.h"
#include "base/workers.h"
#include "stalls.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_FOR_A_PART = 28, MOST_STREAMS = 64, ROUNDS = 51 };
static const double MOST_STALLED_SECONDS = 8, LONGEST_WARM_CALL = 1e-3, MOST_STREAMS_RATIO = 1.25;

static tg_device device;
static tg_stream streams[MOST_STREAMS];

static bool verdict(bool is_met) {
    printf(": %s\n\n", is_met ? "met" : "MISSED");
    return is_met;
}

static stalls replay(double listed_from) {
    double start = tgi_seconds();
    for (int64_t rows = 1; rows <= MOST_ROWS; rows++) {
        for (int index = 0; index < CALLS; index++)
            time_call(index, rows, streams[0], listed_from);
        must(tg_synchronize(device, streams[0]));
    }
    printf("  %d calls took %.2f s, with the GPU's work\n", MOST_ROWS * CALLS, tgi_seconds() - start);
    return sum_up_stalls();
}

static bool from_cold(void) {
    printf("From a cold cache, on %s with %d cores:\n", tg_device_name(device), tgi_core_count());
    stalls found = replay(0.02);
    sum_up_compiles();
    printf("1. stalled for %.2f s in all; the aim is %g s on 16 cores", found.seconds, MOST_STALLED_SECONDS);
    return verdict(found.seconds <= MOST_STALLED_SECONDS);
}

static bool after_warm_up(void) {
    printf("With tg_warm_up, from a cold cache:\n ");
    for (int index = 0; index < CALLS; index++) {
        layer_call example;
        describe_call(index, 2, streams[0], &example);
        double start = tgi_seconds();
        must(tg_warm_up(example.op, &example.call, example.ranges, NULL));
        printf(" %s %.2f s%c", example.name, tgi_seconds() - start, index + 1 < CALLS ? ',' : '\n');
    }
    sum_up_compiles();
    stalls found = replay(0);
    printf("2. the longest call took %.3f ms; the aim is %g ms", 1e3 * found.longest_call,
           1e3 * LONGEST_WARM_CALL);
    return verdict(found.longest_call <= LONGEST_WARM_CALL);
}

/* ---- Many streams ---- */

static int compare(const void *first, const void *second) {
    double left = *(const double *)first, right = *(const double *)second;
    return (left > right) - (left < right);
}

/* The median, in microseconds. A round is far shorter than the driver's queue, so it never waits for the GPU.
 */
static double cost_on_streams(layer_call *timed, int count) {
    double costs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = tgi_seconds();
        for (int i = 0; i < MOST_STREAMS; i++) {
            timed->call.stream = streams[i % count];
            must(tg_dispatch(timed->op, &timed->call));
        }
        costs[round] = 1e6 * (tgi_seconds() - start) / MOST_STREAMS;
        for (int i = 0; i < count; i++)
            must(tg_synchronize(device, streams[i]));
    }
    qsort(costs, ROUNDS, sizeof *costs, compare);
    return costs[ROUNDS / 2];
}

/* Gives the cost on the most streams, over that on one. */
static double compare_streams(layer_call *timed) {
    double one = cost_on_streams(timed, 1), some = cost_on_streams(timed, 17),
           most = cost_on_streams(timed, MOST_STREAMS);
    printf("%.2f us on 1 stream, %.2f on 17, %.2f on %d\n", one, some, most, MOST_STREAMS);
    return most / one;
}

static bool on_many_streams(void) {
    layer_call timed;
    size_t workspace = 0;
    int64_t rows = 0;
    while (workspace == 0 && rows < MOST_ROWS) {
        const tg_plan *plan = NULL;
        describe_call(DOWN, ++rows, NULL, &timed);
        must(tg_plan_lookup(timed.op, &timed.call, &plan));
        workspace = tg_plan_workspace_size(plan);
    }
    printf(
        "The host's cost of a call, on streams in turn:\n  down at %lld rows, with %zu bytes of workspace: ",
        (long long)rows, workspace);
    double ratio = compare_streams(&timed);
    describe_call(ROUTER, rows, NULL, &timed);
    printf("  router, which borrows nothing, and so shows the driver's share: ");
    compare_streams(&timed);
    printf("3. a product costs %.2f times as much on %d streams as on one; the aim is %g", ratio,
           MOST_STREAMS, MOST_STREAMS_RATIO);
    return verdict(ratio <= MOST_STREAMS_RATIO);
}

static bool when_warm(void) {
    bool is_met = after_warm_up();
    return on_many_streams() && is_met;
}

/* ---- The parts ---- */

static void set_up(const char *cache) {
    setenv("TILEGYM_CACHE_DIR", cache, 1);
    listen_to_log();
    device = tg_default_device();
    if (device == TG_HOST) {
        printf("tilegym_serving needs a GPU: %s\n", tg_default_device_reason());
        exit(EXIT_FAILURE);
    }
    allocate_layer(device);
    for (int i = 0; i < MOST_STREAMS; i++)
        must(tg_stream_create(device, &streams[i]));
}

static bool run_part(bool (*part)(void)) {
    char cache[] = "/tmp/tilegym-serving-XXXXXX";
    pid_t child = mkdtemp(cache) ? fork() : -1;
    if (child == 0) {
        alarm(SECONDS_FOR_A_PART);
        set_up(cache);
        exit(part() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child)
        perror("tilegym_serving");
    else if (WIFSIGNALED(status))
        printf("\nThis part has %d s, and was ended by signal %d\n", SECONDS_FOR_A_PART, WTERMSIG(status));
    tgi_remove_folder(cache);
    return status == 0;
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    bool is_met = run_part(from_cold);
    return run_part(when_warm) && is_met ? EXIT_SUCCESS : EXIT_FAILURE;
}
