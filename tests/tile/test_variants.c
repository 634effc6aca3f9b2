/* The generated tests compile only the first variant of each kernel, and only for cuda. These take others. */
#include "harness/cases/format.h"
#include "harness/cases/parse.h"
#include "harness/run/variants.h"
#include "table.h"

#include <string.h>

TestSuite(tile_variants, .init = register_test_ops, .timeout = 900);

static const tg_impl *impl_of(const tg_op *op, const char *backend) {
    size_t i = 0;
    while (strcmp(tg_impl_at(op, i)->backend, backend) != 0)
        i++;
    return tg_impl_at(op, i);
}

static void compile(const char *backend, const char *name, const char *const *lines) {
    const tg_op *op = NULL;
    tgh_cases cases = {0};
    tgh_compilation compilation = {.arch = "sm_90a", .every_variant = true};
    cr_assert(tg_op_find(name, &op) == TG_OK && tgh_parse_lines(op, lines, &cases) == TG_OK, "%s",
              tg_last_error());
    compilation.impl = impl_of(op, backend);
    for (const tgh_case *item = cases.at; item < cases.at + cases.count; item++) {
        tgh_outcome outcome = tgh_compile_case(&compilation, item);
        if (outcome == TGH_SKIPPED && strstr(tg_last_error(), "compiling needs"))
            cr_skip_test("%s", tg_last_error());
        cr_expect_eq(outcome, TGH_PASSED, "%s: %s", tgh_format(item).text, tg_last_error());
    }
    tgh_cases_free(&cases);
}

#define SHAPES "B=1 M=4 N=8 P=4 Q=8 "

Test(tile_variants, cuda) {
    compile("cuda", "tile_shapes",
            TG_LINES(SHAPES "sides=odd map=warps primitive=row_scan",
                     SHAPES "sides=wide map=cluster primitive=reshape",
                     SHAPES "sides=tall map=mma primitive=row_sort"));
    compile("cuda", "tile_atomics", TG_LINES("dtype=bf16 B=1 M=8 N=8 map=mma primitive=add,max"));
}

/* Such a kernel takes all its tiles in one call. */
Test(tile_variants, bid_is_refused_where_a_product_finishes_late) {
    tgh_cases cases = {0};
    cr_assert_eq(tgh_parse("tile_asks_bid M=4096 N=4096 K=64", &cases), TG_OK, "%s", tg_last_error());
    tgh_compilation compilation = {.impl = impl_of(cases.at->op, "cuda"), .arch = "sm_90a"};
    tgh_outcome outcome = tgh_compile_case(&compilation, cases.at);
    if (outcome == TGH_SKIPPED)
        cr_skip_test("%s", tg_last_error());
    cr_expect_eq(outcome, TGH_FAILED);
    cr_expect(strstr(tg_last_error(), "a_kernel_of_tg_plan_multiply_has_no_bid"), "%s", tg_last_error());
    tgh_cases_free(&cases);
}

Test(tile_variants, cutile) {
    compile("cutile", "tile_shapes",
            TG_LINES(SHAPES "sides=wide primitive=row_sum,row_scan,reshape,row_sort"));
    compile("cutile", "tile_atomics", TG_LINES("dtype=f32 B=1 M=8 N=8 primitive=add,max"));
    compile("cutile", "tile_functions", TG_LINES("M=8 N=8"));
    compile("cutile", "tile_rereading", TG_LINES("M=8 N=8"));
    compile("cutile", "tile_debug", TG_LINES("dtype=f32"));
}
