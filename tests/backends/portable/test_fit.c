/* AMD's cards give a block 64 KB of shared memory, and every op must run within that. */
#include "base/text.h"
#include "harness/cases/format.h"
#include "harness/cases/suite.h"
#include "harness/run/variants.h"

#include <criterion/criterion.h>
#include <stdlib.h>

/* Only a product's kernel can take more than 48 KB, and only compiling it shows how much. */
static tg_status fit(const tgh_case *item, tgh_seen *seen) {
    tg_target target;
    tg_plan *plan = NULL;
    cr_assert_eq(tg_describe_target("compute_80", &target), TG_OK);
    target.shared_bytes = 64 << 10;
    tg_status status = tgh_plan_for(item, &(tg_impl){.backend = "cuda"}, &target, &plan);
    for (size_t step = 0; status == TG_OK && step < tg_plan_step_count(plan); step++) {
        const tg_launch *launch = tg_plan_launch(plan, step);
        if (launch && launch->map == TG_MAP_MMA &&
            tgh_is_new(seen, tgi_hash(tgh_shape_hash(launch), tg_dtype_size(item->dtype))))
            status = tg_plan_compile(plan, step, &(tg_kernel_report){0});
    }
    tg_plan_destroy(plan);
    if (status != TG_OK && strstr(tg_last_error(), "compiling needs"))
        cr_skip_test("%s", tg_last_error());
    return status;
}

static bool has_cuda(const tg_op *op) {
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(op, i)); i++)
        if (strcmp(impl->backend, "cuda") == 0)
            return true;
    return false;
}

/* The benchmarks have the sizes of real models. */
Test(fit, every_op_runs_its_benchmarks_within_64_kib) {
    const char *all = getenv("TILEGYM_TEST_ALL");
    if (!all || !*all)
        cr_skip_test("only with --all");
    static tgh_seen seen;
    int checked = 0;
    const tg_op *op;
    for (size_t i = 0; (op = tg_op_at(i)); i++) {
        tgh_cases cases = {0};
        cr_assert_eq(tgh_benchmark_cases(op, &cases), TG_OK, "%s", tg_last_error());
        if (cases.count == 0)
            cr_assert_eq(tgh_test_cases(op, false, &cases), TG_OK, "%s", tg_last_error());
        for (size_t k = 0; has_cuda(op) && k < cases.count; k++, checked++)
            cr_expect_eq(fit(&cases.at[k], &seen), TG_OK, "%s: %s", tgh_format(&cases.at[k]).text,
                         tg_last_error());
        tgh_cases_free(&cases);
    }
    cr_expect_gt(checked, 0);
}
