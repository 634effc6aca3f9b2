/* tilegym precompile: plans problems for a described GPU, then compiles each distinct kernel into a
 * folder. */
#include "base/system/machine.h"
#include "ceilings/ceilings.h"
#include "cli.h"
#include "harness/cases/parse.h"
#include "harness/cases/schema.h"
#include "harness/cases/suite.h"
#include "harness/operands/operands.h"
#include "harness/run/check.h"
#include "harness/run/trial.h"
#include "problems_file.h"

#include <getopt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilegym/cache.h>

enum { MAX_JOBS = 256 };

typedef struct options {
    const char *file, *arch, *backends, *folder;
    int sm_count, jobs;
} options;

typedef struct kernel {
    tg_plan *plan;
    size_t step;
    bool owns_plan; /* the first new kernel of a plan does */
    tg_kernel_report report;
    tgh_line problem;
} kernel;

typedef struct work {
    kernel *kernels;
    size_t count, capacity;
    atomic_size_t next, compiled, cached;
    atomic_bool stopped; /* by a fault that every other kernel would meet too */
} work;

/* ---- Planning ---- */

static bool is_asked_for(const tg_impl *impl, const char *list) {
    return !tgh_runs_on_host(impl) && (list ? tgh_lists(list, impl->backend) : impl->priority > 0);
}

static bool is_listed(const work *todo, const char *key) {
    for (size_t i = 0; i < todo->count; i++)
        if (!strcmp(todo->kernels[i].report.key, key))
            return true;
    return false;
}

static tg_status append(work *todo, const kernel *added) {
    if (todo->count == todo->capacity) {
        kernel *grown = realloc(todo->kernels, (2 * todo->capacity + 16) * sizeof *grown);
        if (!grown)
            return tg_fail(TG_ERR_OUT_OF_MEMORY, "out of memory");
        todo->kernels = grown;
        todo->capacity = 2 * todo->capacity + 16;
    }
    todo->kernels[todo->count++] = *added;
    return TG_OK;
}

static tg_status add_kernels(work *todo, const tgh_case *item, const char *backend, const tg_target *target) {
    tgh_call described;
    tg_plan *plan = NULL;
    tg_status status = tgh_describe(item, TG_CUDA(0), &described);
    described.call.backend = backend;
    if (status == TG_OK)
        status = tg_plan_describe(item->op->name, &described.call, target, &plan);
    size_t before = todo->count;
    for (size_t step = 0; status == TG_OK && step < tg_plan_step_count(plan); step++) {
        kernel found = {.plan = plan, .step = step, .owns_plan = todo->count == before};
        status = tg_plan_kernel_key(plan, step, &found.report);
        if (status == TG_OK && found.report.key[0] && !is_listed(todo, found.report.key)) {
            found.problem = tgh_format(item);
            status = append(todo, &found);
        }
    }
    if (todo->count == before)
        tg_plan_destroy(plan);
    return status;
}

/* Every backend gets its kernels, not only the first, so that the folder serves any TILEGYM_BACKEND. */
static int plan_case(work *todo, const tgh_case *item, const options *given, const tg_target *target) {
    bool taken = false;
    char reason[1024] = "none of the backends asked for has it on a GPU";
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(item->op, i)); i++) {
        if (!is_asked_for(impl, given->backends))
            continue;
        tg_status status = add_kernels(todo, item, impl->backend, target);
        if (status != TG_OK && status != TG_ERR_UNSUPPORTED)
            return cli_fail(CLI_FAILED, "%s: %s", tgh_format(item).text, tg_last_error());
        if (status != TG_OK)
            snprintf(reason, sizeof reason, "%s", tg_last_error());
        taken |= status == TG_OK;
    }
    /* The generated cases hold some that a backend is meant to decline; a user's own must run. */
    return taken || !given->file ? CLI_OK : cli_fail(CLI_FAILED, "%s: %s", tgh_format(item).text, reason);
}

static int gather_cases(const options *given, tgh_cases *cases) {
    if (given->file)
        return cli_read_problems(given->file, cases);
    const tg_op *op;
    for (size_t i = 0; (op = tg_op_at(i)); i++)
        if (tgh_test_cases(op, true, cases) != TG_OK || tgh_benchmark_cases(op, cases) != TG_OK)
            return cli_fail(CLI_FAILED, "%s", tg_last_error());
    for (const char *const *line = ceilings_problems; *line; line++)
        if (tg_register(&ceilings_table) != TG_OK || tgh_parse(*line, cases) != TG_OK)
            return cli_fail(CLI_FAILED, "%s", tg_last_error());
    return CLI_OK;
}

/* ---- Compiling ---- */

static void compile(work *todo, kernel *wanted) {
    tg_cache_entry entry;
    tg_status status = tg_plan_compile(wanted->plan, wanted->step, &wanted->report);
    if (status == TG_OK) /* a full disk is no error to the library, but here it is */
        status = tg_cache_find(wanted->report.key, &entry);
    if (status != TG_OK) {
        if (status == TG_ERR_COMPILE || !atomic_exchange(&todo->stopped, true))
            cli_fail(CLI_FAILED, "%s, on %s: %s", wanted->problem.text, tg_plan_backend(wanted->plan),
                     tg_last_error());
    } else if (wanted->report.was_cached) {
        todo->cached++;
    } else {
        todo->compiled++;
        printf("%6.2f s  %-8s %s\n", wanted->report.seconds, tg_plan_backend(wanted->plan), entry.label);
    }
}

static void *take_kernels(void *shared) {
    work *todo = shared;
    for (size_t i = todo->next++; i < todo->count && !todo->stopped; i = todo->next++)
        compile(todo, &todo->kernels[i]);
    return NULL;
}

static int compile_all(work *todo, const options *given) {
    pthread_t helpers[MAX_JOBS];
    int started = 0;
    while (started + 1 < given->jobs && started < MAX_JOBS &&
           pthread_create(&helpers[started], NULL, take_kernels, todo) == 0)
        started++;
    take_kernels(todo);
    for (int i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);

    size_t done = todo->compiled + todo->cached;
    printf("%zu of %zu kernels for %s are in %s: %zu compiled, %zu there already\n", done, todo->count,
           given->arch, given->folder, (size_t)todo->compiled, (size_t)todo->cached);
    return done == todo->count ? CLI_OK : CLI_FAILED;
}

/* The folder becomes this process's cache, with no limit. */
static int use_folder(const char *folder) {
    tg_cache_summary cache;
    if (setenv("TILEGYM_CACHE_DIR", folder, 1) != 0 || setenv("TILEGYM_CACHE_LIMIT", "none", 1) != 0)
        return cli_fail(CLI_FAILED, "out of memory");
    if (tg_cache_summarise(&cache) != TG_OK)
        return cli_fail(CLI_FAILED, "%s", tg_last_error());
    return cache.writable ? CLI_OK : cli_fail(CLI_FAILED, "cannot write to %s", folder);
}

static int precompile(const options *given, const tg_target *target, const tgh_cases *cases) {
    work todo = {0};
    int status = CLI_OK;
    for (size_t i = 0; i < cases->count; i++)
        if (plan_case(&todo, &cases->at[i], given, target) != CLI_OK)
            status = CLI_FAILED;
    if (status == CLI_OK && todo.count == 0 && !given->file)
        status = cli_fail(CLI_FAILED, "the backends asked for have no kernel to compile for %s", given->arch);
    if (todo.count > 0 || status == CLI_OK)
        status |= compile_all(&todo, given);
    for (size_t i = 0; i < todo.count; i++)
        if (todo.kernels[i].owns_plan)
            tg_plan_destroy(todo.kernels[i].plan);
    free(todo.kernels);
    return status;
}

/* ---- The command line ---- */

static int parse_count(const char *option, const char *text, int most, int *count) {
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > most)
        return cli_fail(CLI_BAD_USAGE, "%s: expected 1 to %d, got \"%s\"", option, most, text);
    *count = (int)value;
    return CLI_OK;
}

static int parse_options(int argc, char **argv, options *given) {
    static const struct option known[] = {
        {"arch", required_argument, NULL, 'a'},   {"backend", required_argument, NULL, 'b'},
        {"output", required_argument, NULL, 'o'}, {"sm-count", required_argument, NULL, 's'},
        {"jobs", required_argument, NULL, 'j'},   {0}};
    *given =
        (options){.arch = "", .folder = "", .backends = tgh_default_backends(), .jobs = tgi_core_count()};
    int status = CLI_OK;
    for (int letter; status == CLI_OK && (letter = getopt_long(argc, argv, "o:j:", known, NULL)) != -1;) {
        if (letter == 'a')
            given->arch = optarg;
        else if (letter == 'b')
            given->backends = optarg;
        else if (letter == 'o')
            given->folder = optarg;
        else if (letter == 's')
            status = parse_count("--sm-count", optarg, 4096, &given->sm_count);
        else if (letter == 'j')
            status = parse_count("--jobs", optarg, MAX_JOBS, &given->jobs);
        else
            status = CLI_BAD_USAGE;
    }
    if (status != CLI_OK)
        return status;
    if (argc - optind > 1)
        return cli_fail(CLI_BAD_USAGE, "expected one problems file, and got \"%s\" too", argv[optind + 1]);
    given->file = argv[optind];
    if (!*given->arch)
        return cli_fail(CLI_BAD_USAGE, "--arch is missing: name the GPU's architecture, such as sm_90a");
    if (!*given->folder)
        return cli_fail(CLI_BAD_USAGE, "-o is missing: name the folder to fill");
    return CLI_OK;
}

static int run(int argc, char **argv) {
    options given;
    tg_target target;
    if (parse_options(argc, argv, &given) != CLI_OK)
        return CLI_BAD_USAGE;
    if (tg_describe_target(given.arch, &target) != TG_OK ||
        (given.backends && tg_backend_list_check(given.backends) != TG_OK))
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
    if (given.sm_count > 0)
        target.sm_count = given.sm_count;

    tgh_cases cases = {0};
    int status = gather_cases(&given, &cases);
    if (status == CLI_OK)
        status = use_folder(given.folder);
    if (status == CLI_OK)
        status = precompile(&given, &target, &cases);
    tgh_cases_free(&cases);
    return status;
}

const cli_command cli_precompile = {
    .name = "precompile",
    .arguments = "[PROBLEMS_FILE] --arch A [--backend LIST] -o DIR",
    .summary = "Compile kernels ahead of time, with no GPU",
    .options =
        "  PROBLEMS_FILE     a problem a line, or - for standard input; by default, each op's test cases "
        "and\n"
        "                    benchmarks\n"
        "  --arch A          sm_80, sm_90a, sm_100, ...\n"
        "  --backend LIST    by default TILEGYM_BACKEND, else every GPU backend that is chosen unasked\n"
        "  -o, --output DIR  the folder to fill, and later to name in TILEGYM_CACHE_DIR\n"
        "  --sm-count N      if the GPU is not the architecture's typical one; tile sizes depend on it\n"
        "  -j, --jobs N      compilers at a time; by default one to a core\n",
    .run = run,
};
