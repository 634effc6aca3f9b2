#include "harness/cases/parse.h"
#include "harness/judge/verify.h"
#include "harness/operands/operands.h"
#include "measure/bounds.h"
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

Test(verify, allows_one_rounding_and_no_more) {
    cr_expect(tgi_accepts(TG_BF16, 256, 256.9, 0));
    cr_expect_not(tgi_accepts(TG_BF16, 258, 256.9, 0));
    cr_expect(tgi_accepts(TG_BF16, 258, 256.9, 0.2));
    cr_expect_not(tgi_accepts(TG_I64, 3, 4, 10));
}

Test(verify, nan_and_infinity_match_only_themselves) {
    cr_expect_not(tgi_accepts(TG_F32, NAN, 1, 1e30));
    cr_expect_not(tgi_accepts(TG_F32, 1, NAN, 1e30));
    cr_expect_not(tgi_accepts(TG_F32, 1, INFINITY, INFINITY));
    cr_expect_not(tgi_accepts(TG_F32, -INFINITY, INFINITY, 0));
    cr_expect(tgi_accepts(TG_F32, NAN, NAN, 0));
}

Test(verify, an_answer_too_large_for_its_type_overflows) {
    cr_expect(tgi_accepts(TG_F16, INFINITY, 70000, 1));
    cr_expect_not(tgi_accepts(TG_F16, 65504, 70000, 1));
    cr_expect_not(tgi_accepts(TG_F8E4M3, NAN, 1000, 1));
    cr_expect(tgi_accepts(TG_F8E4M3, 448, 1000, 1));
    cr_expect(tgi_accepts(TG_F8E4M3, NAN, INFINITY, 1));
    cr_expect_not(tgi_accepts(TG_F8E4M3, 448, INFINITY, 1));
}

Test(verify, copies_are_apart_and_a_reset_poisons_again) {
    tgh_cases cases = {0};
    tgh_operands *operands;
    tgh_call call;
    cr_assert_eq(tgh_parse("softmax dtype=bf16 batch=700 N=1000", &cases), TG_OK);
    cr_assert_eq(tgh_operands_create(cases.at, TG_HOST, 3, &operands), TG_OK, "%s", tg_last_error());
    tgh_operands_call(operands, 2, &call);
    cr_assert_eq(tg_dispatch("softmax", &call.call), TG_OK, "%s", tg_last_error());
    cr_expect_eq(tgh_verify(operands, 2, TGH_QUICK), TG_OK, "%s", tg_last_error());
    cr_expect_eq(tgh_verify(operands, 1, TGH_QUICK), TG_ERR_RUNTIME);
    cr_assert_eq(tgh_operands_reset(operands, 2), TG_OK);
    cr_expect_eq(tgh_verify(operands, 2, TGH_QUICK), TG_ERR_RUNTIME);
    tgh_operands_destroy(operands);
    tgh_cases_free(&cases);
}

/* Sums of 512 terms, of which all but a few meet a NaN. What is left is small by chance. */
Test(verify, a_row_with_few_finite_answers_passes_when_right_and_fails_when_not) {
    tgh_cases cases = {0};
    tgh_operands *operands;
    tgh_call call;
    const char *line = "rms_norm_backward dtype=f32 batch=8x8x8 N=52 grad.data=nan dweight=1 seed=810907";
    cr_assert_eq(tgh_parse(line, &cases), TG_OK);
    cr_assert_eq(tgh_operands_create(cases.at, TG_HOST, 1, &operands), TG_OK, "%s", tg_last_error());
    tgh_operands_call(operands, 0, &call);
    cr_assert_eq(tg_dispatch("rms_norm_backward", &call.call), TG_OK, "%s", tg_last_error());
    cr_expect_eq(tgh_verify(operands, 0, TGH_QUICK), TG_OK, "%s", tg_last_error());
    tg_set(call.call.out[1], 38, tg_get(call.call.out[1], 38) + 1e-3);
    cr_expect_eq(tgh_verify(operands, 0, TGH_QUICK), TG_ERR_RUNTIME);
    tgh_operands_destroy(operands);
    tgh_cases_free(&cases);
}

static void expect_failure(tg_known_answer answer, const char *reason) {
    cr_expect_eq(tg_test_known_answer(&answer), TG_TEST_FAILED);
    cr_expect(strstr(tg_last_error(), reason), "%s", tg_last_error());
}

Test(verify, a_known_answer_can_fail) {
    expect_failure((tg_known_answer){"softmax N=2", .in = {TG_VALUES(1)}, .out = {TG_VALUES(0.5, 0.6)}},
                   "element 1 of y is 0.5, expected 0.6");
    expect_failure((tg_known_answer){"softmax N=4", .in = {TG_VALUES(1, 2, 3)}},
                   "3 values do not fill the 4 elements of x");
    expect_failure((tg_known_answer){"rms_norm N=1", .out = {{0}, TG_VALUES(1)}}, "has no output 1");
    expect_failure((tg_known_answer){"softmax N=1", .reserved = {1}}, "reserved fields are not zero");
}
