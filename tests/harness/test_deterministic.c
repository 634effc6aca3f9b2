/* What deterministic=true promises of a GPU, as far as a machine without one can tell. */
#include "harness/cases/format.h"
#include "harness/cases/plans.h"
#include "harness/cases/suite.h"
#include <criterion/criterion.h>

/* Whether all kernels of the backend that takes the call are in the tile language. The generated tests run
 * those on the CPU, with their blocks in two orders. */
static bool is_in_tiles(const tgh_case *item, const char *arch) {
    tgh_call call;
    tg_target target;
    tg_plan *plan;
    cr_assert(tgh_describe(item, TG_HOST, &call) == TG_OK && tg_describe_target(arch, &target) == TG_OK &&
                  tg_plan_describe(item->op->name, &call.call, &target, &plan) == TG_OK,
              "%s", tg_last_error());
    bool only_tiles = tgh_has_only_tile_kernels(plan);
    tg_plan_destroy(plan);
    return only_tiles;
}

Test(deterministic, every_gpu_gets_kernels_whose_bits_the_cpu_compares) {
    const tg_op *op;
    tgh_cases cases = {0};
    cr_assert_eq(tg_op_find("fmha_backward", &op), TG_OK);
    cr_assert_eq(tgh_check_cases(op, false, 0, &cases), TG_OK, "%s", tg_last_error());
    int attr = tgh_find_attr(op, "deterministic"), checked = 0, otherwise_unordered = 0;
    for (tgh_case *item = cases.at; item < cases.at + cases.count; item++) {
        checked += tgh_attr(item, attr).i != 0;
        item->has_attr[attr] = true;
        item->attr[attr].i = 0;
        otherwise_unordered += !is_in_tiles(item, "sm_90a");
        item->attr[attr].i = 1;
        for (const char *const *arch = TG_LINES("sm_80", "sm_90a", "sm_100", "compute_80"); *arch; arch++)
            cr_expect(is_in_tiles(item, *arch), "%s, for %s", tgh_format(item).text, *arch);
    }
    cr_expect_gt(checked, 0, "the generated tests never ask for the same bits");
    cr_expect_gt(otherwise_unordered, 0, "no case would tell the difference");
    tgh_cases_free(&cases);
}
