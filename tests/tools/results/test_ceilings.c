/* A ceiling's kernel that spills, or waits for each wgmma, would flatter every share. */
#include "ceilings/ceilings.h"
#include "harness/cases/parse.h"
#include "harness/operands/operands.h"

#include <criterion/criterion.h>

/* False if it is declined, or if there is no compiler. */
static bool compiles_cleanly(const tgh_case *item, const char *arch) {
    tg_target target;
    tgh_call described;
    tg_plan *plan = NULL;
    tg_kernel_report report = {0};
    cr_assert(tg_describe_target(arch, &target) == TG_OK &&
              tgh_describe(item, TG_CUDA(0), &described) == TG_OK);
    tg_status status = tg_plan_describe(item->op->name, &described.call, &target, &plan);
    if (status == TG_OK)
        status = tg_plan_compile(plan, 0, &report);
    tg_plan_destroy(plan);
    cr_expect(status == TG_OK || status == TG_ERR_UNSUPPORTED, "%s", tg_last_error());
    cr_expect(!report.spill_bytes && !report.serialised_wgmma, "%s for %s", tgh_format(item).text, arch);
    return status == TG_OK;
}

Test(ceilings, compile_cleanly) {
    tgh_cases cases = {0};
    cr_assert_eq(tg_register(&ceilings_table), TG_OK, "%s", tg_last_error());
    for (const char *const *line = ceilings_problems; *line; line++)
        cr_assert_eq(tgh_parse(*line, &cases), TG_OK, "%s", tg_last_error());
    size_t count = cases.count, for_hopper = 0, for_ampere = 0;
    for (size_t i = 0; i < count; i++) {
        for_hopper += compiles_cleanly(&cases.at[i], "sm_90a");
        for_ampere += compiles_cleanly(&cases.at[i], "sm_80");
    }
    tgh_cases_free(&cases);
    if (for_hopper == 0)
        cr_skip_test("%s", tg_last_error());
    cr_expect_eq(for_hopper, count);
    cr_expect_eq(for_ampere, count - 1, "all but fp8");
}
