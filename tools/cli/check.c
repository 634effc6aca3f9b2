#include "cli.h"

#include "base/system/machine.h"
#include "harness/cases/parse.h"
#include "harness/cases/random.h"
#include "harness/cases/schema.h"
#include "harness/cases/suite.h"
#include "harness/run/check.h"
#include <getopt.h>
#include <string.h>

typedef struct request {
    tgh_check check;
    uint64_t random_count, seed;
    bool has_seed, no_gpu_tiles;
} request;

static tg_status read_option(int option, request *r) {
    uint64_t number = 0;
    switch (option) {
    case 'b':
        r->check.backends = optarg;
        return TG_OK;
    case 'c':
        r->check.on_cpu = optarg;
        return tg_describe_target(optarg, &(tg_target){0});
    case 'r':
        TG_TRY(tgh_parse_count(optarg, 100000, &r->random_count));
        return r->random_count ? TG_OK : tg_fail(TG_ERR_ARGUMENT, "expected at least 1, got 0");
    case 's':
        r->has_seed = true;
        return tgh_parse_count(optarg, UINT64_MAX, &r->seed);
    case 'j':
        TG_TRY(tgh_parse_count(optarg, 64, &number));
        r->check.workers = (int)number;
        return TG_OK;
    case 't':
        TG_TRY(tgh_parse_count(optarg, 86400, &number));
        r->check.seconds = (unsigned)number;
        return TG_OK;
    default:
        r->check.all |= option == 'a';
        r->check.each_kernel |= option == 'k';
        r->no_gpu_tiles |= option == 'n';
        r->check.margins |= option == 'm';
        r->check.verbose |= option == 'v';
        return TG_OK;
    }
}

static int read_options(int argc, char **argv, request *r) {
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'}, {"random", required_argument, NULL, 'r'},
        {"seed", required_argument, NULL, 's'},    {"jobs", required_argument, NULL, 'j'},
        {"timeout", required_argument, NULL, 't'}, {"on-cpu", required_argument, NULL, 'c'},
        {"no-gpu-tiles", no_argument, NULL, 'n'},  {"margins", no_argument, NULL, 'm'},
        {"all", no_argument, NULL, 'a'},           {"each-kernel", no_argument, NULL, 'k'},
        {"verbose", no_argument, NULL, 'v'},       {0}};
    for (int option, index; (option = getopt_long(argc, argv, "", options, &index)) != -1;) {
        if (option == '?')
            return CLI_BAD_USAGE;
        if (read_option(option, r) != TG_OK)
            return cli_fail(CLI_BAD_USAGE, "--%s: %s", options[index].name, tg_last_error());
    }
    if (r->check.backends && tg_backend_list_check(r->check.backends) != TG_OK)
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
    r->check.needs_every_backend = r->check.backends != NULL;
    if (r->check.each_kernel)
        r->check.workers = 0;
    r->check.is_by_hand = argc - optind > 1 || (optind < argc && strchr(argv[optind], '='));
    r->check.adds_gpu_plans = TGI_COMPILES_FOR_HOST && !r->no_gpu_tiles && !r->check.is_by_hand &&
                              !r->random_count && !r->check.each_kernel;
    r->check.shrink = r->random_count && r->check.workers;
    if (r->check.is_by_hand && (r->random_count || r->has_seed))
        return cli_fail(CLI_BAD_USAGE, "--random and --seed do not go with a problem line, which has seed=N");
    return CLI_OK;
}

static tg_status add_cases(const request *r, const tg_op *op, tgh_cases *cases) {
    if (r->random_count)
        return tgh_random_cases(op, r->random_count, r->seed, cases);
    if (!r->check.each_kernel)
        return tgh_check_cases(op, r->check.all, r->seed, cases);
    size_t first = cases->count;
    tg_status status = tgh_test_cases(op, r->check.all, cases);
    for (size_t i = first; i < cases->count; i++)
        cases->at[i].seed += r->seed;
    return status;
}

static int gather_cases(const request *r, int count, char **words, tgh_cases *cases) {
    if (r->check.is_by_hand) {
        tgh_cases given = {0};
        int status = cli_parse_problem(count, words, &given);
        if (status == CLI_OK && tgh_in_every_type(&given, cases) != TG_OK)
            status = cli_fail(CLI_FAILED, "%s", tg_last_error());
        tgh_cases_free(&given);
        return status;
    }
    const tg_op *only = NULL, *op;
    if (count && tg_op_find(words[0], &only) != TG_OK)
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
    for (size_t i = 0; (op = tg_op_at(i)); i++)
        if ((!only || op == only) && add_cases(r, op, cases) != TG_OK)
            return cli_fail(CLI_FAILED, "%s", tg_last_error());
    return CLI_OK;
}

static bool has_an_op(const char *backend, const tgh_cases *cases) {
    const tg_impl *impl;
    for (size_t item = 0; item < cases->count; item++)
        for (size_t i = 0; (impl = tg_impl_at(cases->at[item].op, i)); i++)
            if (!strcmp(impl->backend, backend))
                return true;
    return false;
}

/* Such a backend would get no line in the summary, and the others' passes would seem to be its too. But
 * hopper,cuda names the library's own kernels, and hopper has only those that tiles do not match. */
static int require_backends(const char *list, const tgh_cases *cases) {
    int status = CLI_OK;
    tgh_word name;
    for (int i = 0; *(name = tgh_listed_at(list, i)).text; i++)
        if (!has_an_op(name.text, cases) && !(!strcmp(name.text, "hopper") && tgh_lists(list, "cuda")))
            status = cli_fail(CLI_FAILED, "%s has none of these ops; `tilegym ops` lists each op's backends",
                              name.text);
    return status;
}

static int run(int argc, char **argv) {
    request r = {.check = {.backends = tgh_default_backends(),
                           .parts = TG_TEST_HOST | TG_TEST_GPU | TG_TEST_COMPILE,
                           .workers = tgi_core_count(),
                           .seconds = TGH_DEFAULT_SECONDS,
                           .failures = stdout,
                           .summary = stdout}};
    tgh_cases cases = {0};
    int status = read_options(argc, argv, &r);
    if (status == CLI_OK)
        status = gather_cases(&r, argc - optind, argv + optind, &cases);
    if (status == CLI_OK && r.check.needs_every_backend)
        status = require_backends(r.check.backends, &cases);
    if (status == CLI_OK) {
        status = tgh_run_check(&r.check, &cases) == TG_TEST_PASSED ? CLI_OK : CLI_FAILED;
        puts(tg_last_error());
    }
    tgh_cases_free(&cases);
    return status;
}

const cli_command cli_check = {
    .name = "check",
    .arguments = "[OP [KEY=VALUE...]] [--backend LIST] [OPTIONS]",
    .summary = "Compare backends with the reference: on every op's tests, on one op's, or on one problem.",
    .options =
        "  --backend LIST  only these; each must then run or compile something\n"
        "  --all           add the cases past 2^31 elements and more tile edges, and compile every variant\n"
        "  --random N      N random problems for each op; a failure is shrunk\n"
        "  --seed S        other random problems, and other data for the usual ones\n"
        "  --on-cpu ARCH   run the GPU backends' plans for an architecture, such as sm_90a, on the CPU\n"
        "  --no-gpu-tiles  leave out those plans where cpu is checked, and so need no C++ compiler\n"
        "  --margins       show the largest share of each error bound that a case took\n"
        "  --each-kernel   a few cases that reach every kernel, in this process, for compute-sanitizer\n"
        "  --jobs N        worker processes; 0 runs each case once in this process, for a debugger\n"
        "  --timeout S     seconds for one case in a worker (120); 0 for no limit\n"
        "  --verbose       a line for every case\n",
    .run = run,
};
