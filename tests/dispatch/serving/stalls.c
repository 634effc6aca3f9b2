#include "stalls.h"

#include "base/clock.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { MOST_LISTED = 24 };
static const double STALL_SECONDS = 1e-3;

/* In seconds. */
typedef struct causes {
    double compile, load, allocation;
    char note[40]; /* such as the kernel that was loaded last */
} causes;

static double started;
static pthread_t caller;
static causes of_this_call, of_all_stalls;
static stalls seen;
static int listed;
static double usual_seconds[CALLS]; /* of the calls that did not stall */
static int usual_calls[CALLS];
/* The lock of stderr guards these. */
static int compiles, compiles_by_workers;
static double compile_seconds, longest_compile, last_compile_ended;

/* The milliseconds that follow `words`, in seconds; 0 if the line lacks them. */
static double seconds_after(const char *line, const char *words) {
    const char *found = strstr(line, words);
    return found ? strtod(found + strlen(words), NULL) / 1e3 : 0;
}

static void read_line(const char *line) {
    bool is_callers = pthread_equal(pthread_self(), caller);
    if (strncmp(line, "compiled ", strlen("compiled ")) == 0) {
        double seconds = seconds_after(line, " in ");
        compiles++;
        compiles_by_workers += !is_callers;
        compile_seconds += seconds;
        longest_compile = seconds > longest_compile ? seconds : longest_compile;
        last_compile_ended = tgi_seconds() - started;
    } else if (is_callers && strstr(line, " is on the GPU")) {
        of_this_call.compile += seconds_after(line, "waited ");
        of_this_call.load += seconds_after(line, "code, and ");
        tgi_format(of_this_call.note, sizeof of_this_call.note, "%.*s", (int)strcspn(line, "("), line);
    } else if (is_callers && strncmp(line, "allocated ", strlen("allocated ")) == 0) {
        of_this_call.allocation += seconds_after(line, " in ");
    }
}

static ssize_t hear(void *unused, const char *text, size_t size) {
    (void)unused;
    char line[1024];
    tgi_format(line, sizeof line, "%.*s", (int)size, text);
    const char *space = strchr(line, ' '); /* after "tilegym:" */
    if (space)
        read_line(space + 1);
    return (ssize_t)size;
}

void listen_to_log(void) {
    setenv("TILEGYM_LOG", "1", 1);
    caller = pthread_self();
    started = tgi_seconds();
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = hear});
    if (!stderr || setvbuf(stderr, NULL, _IOLBF, 0) != 0)
        exit(EXIT_FAILURE);
}

static void print_causes(const causes *why, double seconds) {
    printf("%8.1f ms = compile %.1f + load %.1f + allocation %.1f + other %.1f  %s\n", 1e3 * seconds,
           1e3 * why->compile, 1e3 * why->load, 1e3 * why->allocation,
           1e3 * (seconds - why->compile - why->load - why->allocation), why->note);
}

static long preemptions(void) {
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nivcsw : 0;
}

void time_call(int index, int64_t rows, tg_stream stream, double listed_from) {
    layer_call next;
    describe_call(index, rows, stream, &next);
    of_this_call = (causes){0};
    long preempted = preemptions();
    double start = tgi_seconds();
    must(tg_dispatch(next.op, &next.call));
    double seconds = tgi_seconds() - start;
    seen.longest_call = seconds > seen.longest_call ? seconds : seen.longest_call;
    if (seconds <= STALL_SECONDS) {
        usual_seconds[index] += seconds;
        usual_calls[index]++;
        return;
    }
    if (!of_this_call.note[0] && preemptions() > preempted)
        tgi_format(of_this_call.note, sizeof of_this_call.note, "(the thread was preempted)");
    seen.count++;
    seen.seconds += seconds;
    of_all_stalls.compile += of_this_call.compile;
    of_all_stalls.load += of_this_call.load;
    of_all_stalls.allocation += of_this_call.allocation;
    if (seconds >= listed_from && listed++ < MOST_LISTED) {
        printf("  at %5.2f s, %4lld rows, %-9s", start - started, (long long)rows, next.name);
        print_causes(&of_this_call, seconds);
    }
}

stalls sum_up_stalls(void) {
    printf("  the mean of the calls that did not stall:");
    for (int index = 0; index < CALLS; index++) {
        layer_call any;
        describe_call(index, 1, NULL, &any);
        printf(" %s %.0f us%c", any.name, 1e6 * usual_seconds[index] / usual_calls[index],
               index + 1 < CALLS ? ',' : '\n');
    }
    printf("  all %4d stalls %16s", seen.count, "");
    print_causes(&of_all_stalls, seen.seconds);
    return seen;
}

void sum_up_compiles(void) {
    flockfile(stderr);
    printf(
        "  %d kernels compiled, %d of them by workers, in %.1f s together; the longest took %.1f s, and the "
        "last ended at %.2f s\n",
        compiles, compiles_by_workers, compile_seconds, longest_compile, last_compile_ended);
    funlockfile(stderr);
}
