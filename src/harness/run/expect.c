#include <tilegym/expect.h>

#include "base/error.h"
#include "base/system/machine.h"
#include "harness/cases/call.h"
#include "harness/cases/parse.h"
#include "harness/cases/suite.h"
#include "harness/run/check.h"
#include "harness/run/trial.h"
#include <stdlib.h>
#include <string.h>

/* Test frameworks run many tests at once already, and each worker takes a context's memory on the GPU. */
enum { MOST_WORKERS = 3 };

tg_test_outcome tg_test_op(const char *op, tg_test_part part) {
    const char *all = getenv("TILEGYM_TEST_ALL"), *gpu_tiles = getenv("TILEGYM_TEST_GPU_TILES");
    tgh_check check = {.backends = tgh_default_backends(),
                       .parts = part,
                       .adds_gpu_plans = !gpu_tiles || strcmp(gpu_tiles, "0") != 0,
                       .compiles_for = getenv("TILEGYM_TEST_ARCH"),
                       .all = all && !strcmp(all, "1"),
                       .workers = tgi_core_count() < MOST_WORKERS ? tgi_core_count() : MOST_WORKERS,
                       .seconds = TGH_DEFAULT_SECONDS,
                       .failures = stderr};
    const tg_op *found;
    tgh_cases cases = {0};
    bool ready = tg_registry_status() == TG_OK && tg_op_find(op, &found) == TG_OK &&
                 (!check.backends || tg_backend_list_check(check.backends) == TG_OK) &&
                 (tgh_runs_cases(&check) ? tgh_check_cases(found, check.all, 0, &cases)
                                         : tgh_test_cases(found, check.all, &cases)) == TG_OK;
    tg_test_outcome outcome = ready ? tgh_run_check(&check, &cases) : TG_TEST_FAILED;
    tgh_cases_free(&cases);
    return outcome;
}

/* Values that do not fit their operand are a slip in the test, which could otherwise pass unnoticed. */
static tg_status check_values(const tg_known_answer *answer, const tgh_case *item) {
    tgh_call call;
    TG_TRY(tgh_describe(item, TG_HOST, &call));
    for (int i = 0; i < TGH_OPERANDS; i++) {
        size_t count = i < TGH_FIRST_OUTPUT ? answer->in[i].count : answer->out[i - TGH_FIRST_OUTPUT].count;
        if (count && !item->operand[i].present)
            return tg_fail(TG_ERR_ARGUMENT, "\"%s\" has no %s %d, but the test gives it values", answer->line,
                           i < TGH_FIRST_OUTPUT ? "input" : "output",
                           i < TGH_FIRST_OUTPUT ? i : i - TGH_FIRST_OUTPUT);
        if (count && (size_t)tg_element_count(&call.tensor[i]) % count)
            return tg_fail(TG_ERR_ARGUMENT, "\"%s\": %zu values do not fill the %lld elements of %s evenly",
                           answer->line, count, (long long)tg_element_count(&call.tensor[i]),
                           tgh_spec(item->op, i)->name);
    }
    return TG_OK;
}

static tg_status try_everywhere(const tg_known_answer *answer, const tgh_cases *cases) {
    for (const tgh_case *item = cases->at; item < cases->at + cases->count; item++) {
        TG_TRY(check_values(answer, item));
        const tg_impl *impl;
        for (size_t i = 0; (impl = tg_impl_at(item->op, i)); i++) {
            bool is_wanted =
                tgh_lists(tgh_default_backends(), impl->backend) || !strcmp(impl->backend, "reference");
            if (is_wanted && tgh_try(&(tgh_trial){item, impl, .answer = answer}) == TGH_FAILED)
                return tg_fail(TG_ERR_RUNTIME, "%s, on %s: %s", tgh_format(item).text, impl->backend,
                               tg_last_error());
        }
    }
    return TG_OK;
}

tg_test_outcome tg_test_known_answer(const tg_known_answer *answer) {
    if (!TGI_RESERVED_IS_ZERO(answer)) {
        tg_fail(TG_ERR_ARGUMENT, "the known answer's reserved fields are not zero");
        return TG_TEST_FAILED;
    }
    tgh_enable_cpu_checks();
    tgh_cases listed = {0}, cases = {0};
    bool passed = tgh_parse(answer->line, &listed) == TG_OK && tgh_in_every_type(&listed, &cases) == TG_OK &&
                  try_everywhere(answer, &cases) == TG_OK;
    tgh_cases_free(&listed);
    tgh_cases_free(&cases);
    return passed ? TG_TEST_PASSED : TG_TEST_FAILED;
}
