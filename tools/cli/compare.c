#include "cli.h"
#include "harness/results/results.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const trend_names[] = {"faster", "slower", "same", "undecided"};

typedef struct tally {
    size_t trends[TGH_UNDECIDED + 1];
    size_t compared, broken, only_old, only_new;
    double log_ratios;
} tally;

static void warn_if_different(const char *what, const char *before, const char *after) {
    if (strcmp(before, after) != 0)
        cli_fail(CLI_OK, "warning: the %s differ: %s, then %s", what, *before ? before : "unknown",
                 *after ? after : "unknown");
}

static void warn_if_interrupted(const tgh_results *results) {
    if (!results->complete)
        cli_fail(CLI_OK, "warning: %s is of a run that did not finish", results->path);
}

static bool is_timed(const tgh_result *result) { return result && result->kind == TGH_RESULT_TIMED; }

static void print_change(const tgh_result *before, const tgh_result *after, tgh_change change) {
    char interval[64] = "too few samples";
    if (before->above_hardware || after->above_hardware)
        snprintf(interval, sizeof interval, "above the hardware");
    else if (isfinite(change.high))
        snprintf(interval, sizeof interval, "%+.1f%% to %+.1f%%", 100 * (change.low - 1),
                 100 * (change.high - 1));
    printf("%-9s %8s -> %8s %+6.1f%%  %-18s  %s/%s\n", trend_names[change.trend],
           tgh_figure_of(before->seconds, "s").text, tgh_figure_of(after->seconds, "s").text,
           100 * (change.ratio - 1), interval, after->problem, after->backend);
}

static void compare_entry(const tgh_result *before, const tgh_result *after, double threshold, tally *sum) {
    if (is_timed(before) && is_timed(after)) {
        tgh_change change = tgh_results_compare(before, after, threshold);
        print_change(before, after, change);
        sum->trends[change.trend]++;
        sum->compared++;
        sum->log_ratios += log(change.ratio);
    } else if (is_timed(after)) {
        sum->only_new++;
    } else if (after->kind == TGH_RESULT_FAILED || is_timed(before)) {
        printf("%-9s %s/%s: %s\n", after->kind == TGH_RESULT_FAILED ? "failed" : "declined", after->problem,
               after->backend, after->reason);
        sum->broken++;
    }
}

static int compare(const tgh_results *older, const tgh_results *newer, double threshold) {
    warn_if_different("devices", older->device, newer->device);
    warn_if_different("drivers", older->driver, newer->driver);
    warn_if_interrupted(older);
    warn_if_interrupted(newer);

    tally sum = {0};
    for (const tgh_result *after = newer->at; after < newer->at + newer->count; after++)
        compare_entry(tgh_results_find(older, after, after->backend), after, threshold, &sum);
    for (const tgh_result *before = older->at; before < older->at + older->count; before++)
        sum.only_old += is_timed(before) && !tgh_results_find(newer, before, before->backend);
    if (sum.compared == 0)
        return cli_fail(CLI_FAILED, "%s and %s have no timed entry in common", older->path, newer->path);

    puts("");
    for (int trend = 0; trend <= TGH_UNDECIDED; trend++)
        printf("%zu %s, ", sum.trends[trend], trend_names[trend]);
    printf("%zu broken; %zu only in the old run, %zu only in the new\n", sum.broken, sum.only_old,
           sum.only_new);
    printf("geometric mean of the times: %+.1f%%\n", 100 * expm1(sum.log_ratios / (double)sum.compared));
    if (!newer->complete && sum.only_old)
        return cli_fail(CLI_FAILED, "%s ended early, and lacks %zu of the old run's entries", newer->path,
                        sum.only_old);
    return sum.trends[TGH_SLOWER] || sum.broken ? CLI_FAILED : CLI_OK;
}

static int run(int argc, char **argv) {
    static const struct option options[] = {{"threshold", required_argument, NULL, 't'}, {0}};
    double percent = 3;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option != 't')
            return CLI_BAD_USAGE;
        char *end = NULL;
        percent = strtod(optarg, &end);
        if (end == optarg || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && isfinite(percent)))
            return cli_fail(CLI_BAD_USAGE, "--threshold takes a percentage, such as 5, not \"%s\"", optarg);
    }
    if (argc - optind != 2)
        return cli_fail(CLI_BAD_USAGE, "compare takes two result files, not %d", argc - optind);

    tgh_results older = {0}, newer = {0};
    bool are_read = tgh_results_read(argv[optind], &older) == TG_OK &&
                    tgh_results_read(argv[optind + 1], &newer) == TG_OK;
    int status =
        are_read ? compare(&older, &newer, percent / 100) : cli_fail(CLI_FAILED, "%s", tg_last_error());
    tgh_results_free(&older);
    tgh_results_free(&newer);
    return status;
}

const cli_command cli_compare = {
    .name = "compare",
    .arguments = "OLD NEW [--threshold PERCENT]",
    .summary = "Say which entries of two tilegym_bench results are faster, slower or the same",
    .options =
        "  --threshold PERCENT  smaller changes count as the same; by default 3\n\n"
        "The exit status is 1 if an entry is slower, has failed, is now declined, or is missing from a\n"
        "new run that did not finish.\n",
    .run = run,
};
