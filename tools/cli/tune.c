/* tilegym tune: tg_tune for each problem, with a table of what it found. */
#include "cli.h"
#include "harness/cases/format.h"
#include "harness/operands/operands.h"
#include "problems_file.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilegym/tune.h>

typedef struct options {
    const char *file, *backends;
    double seconds;
} options;

typedef struct table {
    int rows;
    double default_seconds;
} table;

static void print_trial(const tg_tuning_trial *trial, void *context) {
    table *printed = context;
    printed->rows++;
    if (trial->is_default) {
        printf("  %s, choice %d\n", trial->backend, trial->choice + 1);
        printed->default_seconds = trial->seconds;
    }
    printf("    %-28s", trial->config);
    if (trial->fault)
        printf("left out: %s\n", trial->fault);
    else
        printf("%10.1f us %6.2fx%s%s\n", 1e6 * trial->seconds, printed->default_seconds / trial->seconds,
               trial->is_default ? "  default" : "", trial->is_kept ? "  kept" : "");
}

static tg_status tune_case(const tgh_case *item, const options *given, bool *has_result) {
    tgh_call described;
    TG_TRY(tgh_describe(item, tg_default_device(), &described));
    described.call.backend = given->backends;
    table printed = {0};
    printf("%s\n", tgh_format(item).text);
    fflush(stdout);
    TG_TRY(
        tg_tune(item->op->name, &described.call,
                &(tg_tuning_options){.seconds = given->seconds, .visit = print_trial, .context = &printed}));
    if (printed.rows == 0)
        printf("  its backend has nothing to choose on %s\n", tg_device_name(tg_default_device()));
    *has_result |= printed.rows > 0;
    return TG_OK;
}

static int tune_all(const tgh_cases *cases, const options *given) {
    char path[PATH_MAX];
    if (tg_tuning_file_check(path, sizeof path) != TG_OK)
        return cli_fail(CLI_FAILED, "%s\nMend or remove it, or name another file in TILEGYM_TUNING_FILE.",
                        tg_last_error());
    int status = CLI_OK;
    bool has_result = false;
    for (size_t i = 0; i < cases->count; i++)
        if (tune_case(&cases->at[i], given, &has_result) != TG_OK)
            status = cli_fail(CLI_FAILED, "%s", tg_last_error());
    if (has_result && *path)
        printf("Saved in %s\n", path);
    return status;
}

static int parse_options(int argc, char **argv, options *given) {
    static const struct option known[] = {{"backend", required_argument, NULL, 'b'},
                                          {"file", required_argument, NULL, 'f'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        char *end = NULL;
        if (letter == 'b')
            given->backends = optarg;
        else if (letter == 'f')
            given->file = optarg;
        else if (letter == 's')
            given->seconds = strtod(optarg, &end);
        else
            return CLI_BAD_USAGE;
        if (end && (*end || !isfinite(given->seconds) || given->seconds <= 0))
            return cli_fail(CLI_BAD_USAGE, "--seconds: expected a number above 0, got \"%s\"", optarg);
    }
    if (given->backends && tg_backend_list_check(given->backends) != TG_OK)
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
    if ((given->file != NULL) == (optind < argc))
        return cli_fail(CLI_BAD_USAGE,
                        "expected either a problem, such as `matmul M=64 N=64 K=64`, or --file");
    return CLI_OK;
}

static int run(int argc, char **argv) {
    options given = {0};
    tgh_cases cases = {0};
    int status = parse_options(argc, argv, &given);
    if (status == CLI_OK)
        status = given.file ? cli_read_problems(given.file, &cases)
                            : cli_parse_problem(argc - optind, argv + optind, &cases);
    if (status == CLI_OK)
        status = tune_all(&cases, &given);
    tgh_cases_free(&cases);
    return status;
}

const cli_command cli_tune = {
    .name = "tune",
    .arguments = "(OP KEY=VALUE... | --file PROBLEMS_FILE) [--backend LIST] [--seconds S]",
    .summary = "Measure a backend's configurations for some problems, and save the fastest.",
    .options = "  --file PROBLEMS_FILE  a problem a line, or - for standard input\n"
               "  --backend LIST        tune the first of these that takes the problem\n"
               "  --seconds S           the time for each problem; by default 10\n"
               "\nThe results go to TILEGYM_TUNING_FILE, or else to tuning.json in the cache folder.\n",
    .run = run,
};
