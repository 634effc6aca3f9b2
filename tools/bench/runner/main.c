#include "ceilings/ceilings.h"
#include "harness/results/output_file.h"
#include "runner.h"
#include "shim.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bench_options options;
static bench_suite suite;
static bench_entry **registered; /* by Google Benchmark's family_index */
static cJSON *document;
static bool has_failed;
static volatile sig_atomic_t interruption;

/* ---- The result ---- */

/* A file is replaced after every entry, so even a crash keeps what was finished. A stream gets it once. */
static bool save(bool is_last) {
    bool to_file = options.out && (is_last || !tgh_is_stream(options.out));
    bool to_stdout = is_last && options.display == DISPLAY_JSON;
    if (!to_file && !to_stdout)
        return true;
    char *json = must_have(cJSON_Print(document)), *text = new_text("%s\n", json);
    if (to_stdout)
        fputs(text, stdout);
    bool is_saved = !to_file || tgh_replace_file(options.out, text) == TG_OK;
    if (!is_saved)
        complain("%s", tg_last_error());
    free(text);
    cJSON_free(json);
    return is_saved;
}

static void note_interruption(int signal_number) { interruption = signal_number; }

static void stop_if_interrupted(void) {
    if (!interruption)
        return;
    save(true);
    complain("interrupted; the result holds what was finished");
    fflush(stdout);
    raise(interruption); /* its handler is the default one again */
}

/* ---- What Google Benchmark calls ---- */

static void on_start(const char *json) {
    document = must_have(cJSON_Parse(json));
    describe_run(document, &suite);
    if (!save(false))
        exit(EXIT_FAILURE);
    struct sigaction once = {.sa_handler = note_interruption, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    if (options.display != DISPLAY_CONSOLE)
        return;
    print_heading(&suite, cJSON_GetObjectItem(document, "context"));
    for (size_t i = 0; i < suite.entry_count && options.backend_count; i++)
        if (suite.entries[i]->declined)
            print_declined(&suite, suite.entries[i]);
}

/* The first of a problem's entries to be asked measures them all, since they take turns. */
static shim_measurement measure(void *context) {
    bench_entry *entry = context;
    bench_problem *problem = entry->problem;
    if (entry->repetitions_taken == problem->repetition_count) {
        stop_if_interrupted();
        show_progress("[%td/%zu] %s", problem - suite.problems + 1, suite.problem_count, problem->line.text);
        measure_problem(problem, suite.device, options.budget);
        clear_progress();
    }
    const bench_repetition *taken = &entry->repetitions[entry->repetitions_taken++];
    has_failed |= taken->error != NULL;
    return (shim_measurement){taken->error, taken->timing.median};
}

static void on_runs(const char *json) {
    cJSON *runs = must_have(cJSON_Parse(json)), *run = NULL;
    while ((run = cJSON_DetachItemFromArray(runs, 0))) {
        const bench_entry *entry = registered[cJSON_GetObjectItem(run, "family_index")->valueint];
        const cJSON *index = cJSON_GetObjectItem(run, "repetition_index"); /* an aggregate has none */
        describe_entry(run, entry, index ? index->valueint : -1);
        cJSON_AddItemToArray(cJSON_GetObjectItem(document, "benchmarks"), run);
        if (index && options.display == DISPLAY_CONSOLE)
            print_entry(&suite, entry, index->valueint);
    }
    cJSON_Delete(runs);
    has_failed |= !save(false);
}

/* ---- The run ---- */

/* Whether any entry of `backend`, or of any if that is NULL, will run. If none will, it says why. */
static bool has_work(const char *backend) {
    const char *why = "it has none of these ops, or the filter leaves it out";
    for (size_t i = 0; i < suite.entry_count; i++) {
        const bench_entry *entry = suite.entries[i];
        if (backend && strcmp(entry->backend, backend) != 0)
            continue;
        if (!entry->declined)
            return true;
        why = entry->why_no_plan;
    }
    complain("%s takes %s of the problems: %s", backend ? backend : "no backend", backend ? "none" : "any",
             why);
    return false;
}

/* hopper,cuda names the library's own kernels, and hopper has only those that tiles do not match. */
static bool may_be_idle(const char *backend) {
    for (size_t i = 0; i < suite.entry_count; i++)
        if (!strcmp(suite.entries[i]->backend, backend))
            return false; /* it has an op, so it must take a problem */
    for (size_t i = 0; i < options.backend_count; i++)
        if (!strcmp(options.backends[i], "cuda"))
            return !strcmp(backend, "hopper");
    return false;
}

static int run_suite(void) {
    plan_suite(&suite);
    for (size_t i = 0; i < options.backend_count; i++)
        has_failed |= !may_be_idle(options.backends[i]) && !has_work(options.backends[i]);
    registered = must_have(calloc(suite.entry_count, sizeof(void *)));
    size_t count = 0;
    for (size_t i = 0; i < suite.entry_count; i++) {
        if (!suite.entries[i]->declined) {
            registered[count++] = suite.entries[i];
            shim_register(suite.entries[i]->name, measure, suite.entries[i]);
        }
    }
    if (count == 0) {
        if (!has_failed)
            has_work(NULL);
        return EXIT_FAILURE;
    }

    measure_ceilings(&suite);
    shim_run(&(shim_listener){on_start, on_runs, .uses_stock_display = options.display == DISPLAY_STOCK});
    cJSON_ReplaceItemInObjectCaseSensitive(cJSON_GetObjectItem(document, "context"), "complete",
                                           cJSON_CreateTrue());
    return save(true) && !has_failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(int argc, char **argv) {
    tg_target target;
    if (tg_registry_status() != TG_OK || tg_register(&ceilings_table) != TG_OK ||
        tg_device_target(tg_default_device(), &target) != TG_OK) {
        complain("%s", tg_last_error());
        return EXIT_FAILURE;
    }
    if (!parse_options(argc, argv, &options))
        return EXIT_BAD_USAGE;
    if (choose_suite(&options, shim_filter(), &suite) != TG_OK) {
        complain("%s", tg_last_error());
        return EXIT_BAD_USAGE;
    }
    if (suite.entry_count == 0) {
        complain("no problem and backend on %s match; --benchmark_list_tests lists them",
                 tg_device_name(suite.device));
        return EXIT_FAILURE;
    }
    if (!options.only_lists)
        return run_suite();
    for (size_t i = 0; i < suite.entry_count; i++)
        puts(suite.entries[i]->name);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    int status = run(argc, argv);
    cJSON_Delete(document);
    free(registered);
    free_suite(&suite);
    tgh_cases_free(&options.problems);
    return finish_output() ? status : EXIT_FAILURE;
}
