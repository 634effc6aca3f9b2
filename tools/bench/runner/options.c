#include "harness/cases/parse.h"
#include "runner.h"
#include "shim.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const tgh_budget default_budget = {.seconds = 0.105};
static const double longest_budget = 3600;
enum { MOST_REPETITIONS = 1000000 };

static _Noreturn void exit_with_usage(void) {
    puts("usage: tilegym_bench [--problem LINE]... [--backend LIST] [--brief] [Google Benchmark's flags]\n\n"
         "Checks and times ops on the default device, each backend beside the others.\n\n"
         "  --problem LINE            time this in place of the built-in problems; comma lists expand:\n"
         "                            \"matmul dtype=bf16 M=1024,4096 N=4096 K=4096 trans_b=1\"\n"
         "  --backend LIST            these backends; by default all that take a problem, but reference\n"
         "  --brief                   only the first built-in problem of each op\n"
         "  --benchmark_filter=REGEX  only the entries whose PROBLEM/BACKEND matches\n"
         "  --benchmark_min_time=S    seconds per entry; by default 0.105\n"
         "  --benchmark_out=FILE      write JSON, for `tilegym compare` and `tilegym report`\n\n"
         "Exit status: 0 fine, 1 something failed, 2 bad usage. All of Google Benchmark's flags:\n");
    shim_print_flags();
    exit(finish_output() ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool parse_seconds(const char *flag, const char *text, double *seconds) {
    char *end = NULL;
    *seconds = strtod(text, &end);
    if (end != text && (!*end || !strcmp(end, "s")) && *seconds >= 0 && *seconds <= longest_budget)
        return true;
    complain("--%s takes 0 to %g seconds, not \"%s\"", flag, longest_budget, text);
    return false;
}

static bool parse_repetitions(const char *flag, const char *text, int *repetitions) {
    uint64_t count = 0;
    bool is_valid = tgh_parse_count(text, MOST_REPETITIONS, &count) == TG_OK && count > 0;
    if (!is_valid)
        complain("--%s takes 1 to %d, not \"%s\"", flag, MOST_REPETITIONS, text);
    *repetitions = (int)count;
    return is_valid;
}

static bool is_format(const char *flag, const char *text) {
    if (!strcmp(text, "console") || !strcmp(text, "json") || !strcmp(text, "csv"))
        return true;
    complain("--%s takes console, json or csv, not \"%s\"", flag, text);
    return false;
}

static bool is_fine(tg_status status) {
    if (status != TG_OK)
        complain("%s", tg_last_error());
    return status == TG_OK;
}

static tg_status add_backends(char *list, bench_options *options) {
    if (!list[strspn(list, ", ")])
        return tg_fail(TG_ERR_ARGUMENT, "--backend needs a name");
    tg_status status = tg_backend_list_check(list);
    char *rest = NULL;
    for (char *name = strtok_r(list, ", ", &rest); name && status == TG_OK;
         name = strtok_r(NULL, ", ", &rest)) {
        if (options->backend_count == MAX_BACKENDS)
            return tg_fail(TG_ERR_ARGUMENT, "--backend takes at most %d names", MAX_BACKENDS);
        options->backends[options->backend_count++] = name;
    }
    return status;
}

/* Of Google Benchmark's flags, we serve those that concern our own timing and our additions to its JSON. */
enum {
    PROBLEM = 256,
    BACKEND,
    BRIEF,
    HELP,
    LIST,
    MIN_TIME,
    WARMUP_TIME,
    REPETITIONS,
    OUT,
    OUT_FORMAT,
    FORMAT
};
static const struct option flags[] = {
    {"problem", required_argument, NULL, PROBLEM},
    {"backend", required_argument, NULL, BACKEND},
    {"brief", no_argument, NULL, BRIEF},
    {"help", no_argument, NULL, HELP},
    {"benchmark_list_tests", optional_argument, NULL, LIST},
    {"benchmark_min_time", required_argument, NULL, MIN_TIME},
    {"benchmark_min_warmup_time", required_argument, NULL, WARMUP_TIME},
    {"benchmark_repetitions", required_argument, NULL, REPETITIONS},
    {"benchmark_out", required_argument, NULL, OUT},
    {"benchmark_out_format", required_argument, NULL, OUT_FORMAT},
    {"benchmark_format", required_argument, NULL, FORMAT},
    {0},
};

static bool take_flag(const struct option *flag, char *value, bench_options *options) {
    switch (flag->val) {
    case PROBLEM:
        return is_fine(tgh_parse(value, &options->problems));
    case BACKEND:
        return is_fine(add_backends(value, options));
    case BRIEF:
        options->brief = true;
        return true;
    case LIST:
        options->only_lists = !value || (strcmp(value, "false") != 0 && strcmp(value, "0") != 0);
        return true;
    case MIN_TIME:
        return parse_seconds(flag->name, value, &options->budget.seconds);
    case WARMUP_TIME:
        return parse_seconds(flag->name, value, &options->budget.warmup_seconds);
    case REPETITIONS:
        return parse_repetitions(flag->name, value, &options->repetitions);
    case OUT:
        options->out = *value ? value : NULL;
        return true;
    case OUT_FORMAT:
        if (strcmp(value, "json") != 0)
            complain("a result file is JSON; for %s, redirect --benchmark_format=%s", value, value);
        return !strcmp(value, "json");
    case FORMAT:
        options->display = !strcmp(value, "json")  ? DISPLAY_JSON
                           : !strcmp(value, "csv") ? DISPLAY_STOCK
                                                   : DISPLAY_CONSOLE;
        return is_format(flag->name, value);
    default:
        exit_with_usage();
    }
}

/* Google Benchmark takes a flag's default from the variable of that name in capitals. */
static bool take_variables(bench_options *options) {
    for (const struct option *flag = flags; flag->name; flag++) {
        char name[64] = "";
        for (size_t i = 0; flag->name[i]; i++)
            name[i] = (char)toupper(flag->name[i]);
        char *value = strstr(name, "BENCHMARK_") ? getenv(name) : NULL;
        if (value && *value && !take_flag(flag, value, options))
            return false;
    }
    return true;
}

enum { OWN_WORDS = 4 };

/* It has read those variables too, so it is told to write no file and to list nothing. */
static bool pass_on(int count, char **words, const bench_options *options) {
    static char no_file[] = "--benchmark_out=", no_list[] = "--benchmark_list_tests=false",
                csv[] = "--benchmark_format=csv", repetitions[64];
    snprintf(repetitions, sizeof repetitions, "--benchmark_repetitions=%d", options->repetitions);
    char *own[OWN_WORDS] = {no_file, no_list, repetitions, csv /* shown only for DISPLAY_STOCK */};
    memcpy(words + count, own, sizeof own);
    count += OWN_WORDS;
    shim_initialize(&count, words, exit_with_usage);
    if (count > 1)
        complain("cannot use \"%s\"; --help lists the flags and their values", words[1]);
    return count <= 1;
}

bool parse_options(int argc, char **argv, bench_options *options) {
    *options = (bench_options){.budget = default_budget, .repetitions = 1};
    char **others = must_have(calloc((size_t)argc + OWN_WORDS + 1, sizeof *others));
    int other_count = 0;
    others[other_count++] = argv[0];

    bool is_valid = take_variables(options);
    opterr = 0;
    while (is_valid && optind < argc) {
        char *word = argv[optind];
        int index = 0;
        if (!strcmp(word, "-h"))
            exit_with_usage();
        if (strncmp(word, "--", 2) != 0)
            others[other_count++] = argv[optind++];
        else if (getopt_long(argc, argv, "+", flags, &index) >= PROBLEM)
            is_valid = take_flag(&flags[index], optarg, options);
        else
            others[other_count++] = word;
    }
    is_valid = is_valid && pass_on(other_count, others, options);
    free(others);
    return is_valid;
}
