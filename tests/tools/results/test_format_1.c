/* fixtures/format_1.json is what version 0.1.0 wrote. Every later release must read it, so it never
 * changes. */
#include "harness/results/results.h"

#include <criterion/criterion.h>
#include <string.h>

Test(format_1, still_opens) {
    tgh_results results;
    cr_assert_eq(tgh_results_read("tests/tools/results/fixtures/format_1.json", &results), TG_OK, "%s",
                 tg_last_error());
    cr_assert_eq(results.count, 5);
    cr_expect(results.complete);
    cr_expect_str_eq(results.device, "cpu");

    const tgh_result *product = &results.at[0];
    cr_expect_str_eq(product->problem, "matmul dtype=f32 M=64 K=16 N=32");
    cr_expect_str_eq(product->backend, "cpu");
    cr_expect(product->kind == TGH_RESULT_TIMED && product->flops == 65536 && product->bytes == 14336);
    cr_expect_eq(product->sample_count, 15);
    cr_expect_float_eq(product->seconds, 5.6805e-6, 1e-10);
    cr_expect_float_eq(product->ceiling.flops, 175.3e9, 1e8);
    cr_expect_float_eq(product->ceiling.bytes, 23.26e9, 1e7);

    cr_expect_str_eq(results.at[1].baseline, "cpu");
    cr_expect(results.at[3].kind == TGH_RESULT_DECLINED && strstr(results.at[3].reason, "only N = 64"));
    cr_expect(results.at[4].kind == TGH_RESULT_FAILED && strstr(results.at[4].reason, "before timing"));
    tgh_results_free(&results);
}
