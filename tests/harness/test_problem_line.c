#include "harness/cases/parse.h"
#include "harness/cases/random.h"
#include "harness/cases/suite.h"
#include "harness/operands/operands.h"
#include <criterion/criterion.h>
#include <string.h>

static tgh_cases cases;

static void free_cases(void) { tgh_cases_free(&cases); }

TestSuite(problem_line, .fini = free_cases);

static const tgh_case *parse(const char *line) {
    cases.count = 0;
    cr_assert_eq(tgh_parse(line, &cases), TG_OK, "%s", tg_last_error());
    return cases.at;
}

static void expect_line(const tgh_case *item, const char *expected) {
    tgh_line line = tgh_format(item);
    cr_expect_str_eq(line.text, expected, "got \"%s\"", line.text);
}

Test(problem_line, lists_multiply_out_with_the_last_fastest) {
    parse("matmul M=1,2 N=3 K=4 trans_b=false,true");
    cr_assert_eq(cases.count, 4);
    expect_line(&cases.at[1], "matmul dtype=f32 M=1 K=4 N=3 trans_b=1");
    expect_line(&cases.at[2], "matmul dtype=f32 M=2 K=4 N=3 trans_b=0");
}

Test(problem_line, a_range_is_a_list_and_one_extent_may_follow_another) {
    parse("matmul M=1,7..9,20 N=M K=4");
    cr_assert_eq(cases.count, 5);
    expect_line(&cases.at[3], "matmul dtype=f32 M=9 K=4 N=9");
    expect_line(&cases.at[4], "matmul dtype=f32 M=20 K=4 N=20");
    parse("softmax batch=2x9..11x3 N=8");
    cr_assert_eq(cases.count, 3);
    expect_line(&cases.at[1], "softmax dtype=f32 batch=2x10x3 N=8");
}

Test(problem_line, a_field_implies_its_operand_and_overrides_a_plain_key) {
    expect_line(parse(" rms_norm\tweight.layout=strided layout=padded N=3 dtype=f16\r\n"),
                "rms_norm dtype=f16 N=3 x.layout=padded weight=1 weight.layout=strided y.layout=padded");
}

Test(problem_line, describes_what_a_caller_would_pass) {
    tgh_call call;
    cr_assert_eq(
        tgh_describe(
            parse("matmul dtype=bf16 M=2 N=3 K=5 trans_b=1 c.dtype=f32 a.layout=padded b.layout=misaligned"),
            TG_HOST, &call),
        TG_OK);
    cr_expect_arr_eq(call.call.in[1]->shape, ((int64_t[]){3, 5}), 2 * sizeof(int64_t));
    cr_expect_eq(call.call.in[0]->stride[0], 16);
    cr_expect_eq((uintptr_t)call.call.in[1]->data % 16, 2);
    cr_expect_eq(call.call.out[0]->dtype, TG_F32);
}

Test(problem_line, far_rows_are_far_and_empty_data_is_null) {
    tgh_call call;
    tgh_describe(parse("softmax batch=2 N=8 layout=far"), TG_HOST, &call);
    cr_expect_gt(call.call.in[0]->stride[0], INT64_C(1) << 31);
    tgh_describe(parse("softmax batch=0 N=8 layout=misaligned"), TG_HOST, &call);
    cr_expect_null(call.call.in[0]->data);
}

/* Both the harness's lines and the library's, which its error messages carry. */
Test(problem_line, every_test_case_parses_back) {
    const tg_op *op;
    for (size_t i = 0; (op = tg_op_at(i)); i++) {
        tgh_cases all = {0};
        cr_assert_eq(tgh_test_cases(op, true, &all), TG_OK, "%s", tg_last_error());
        cr_assert_eq(tgh_random_cases(op, 50, 7, &all), TG_OK, "%s", tg_last_error());
        for (const tgh_case *item = all.at; item < all.at + all.count; item++) {
            tgh_line line = tgh_format(item), first, second;
            expect_line(parse(line.text), line.text);
            tg_bound_problem bound;
            tgh_bind(item, &bound);
            tg_problem_format(&bound.problem, first.text, sizeof first.text);
            tgh_bind(parse(first.text), &bound);
            tg_problem_format(&bound.problem, second.text, sizeof second.text);
            cr_expect_str_eq(first.text, second.text);
        }
        tgh_cases_free(&all);
    }
}

Test(problem_line, a_bad_line_says_what_is_wrong_and_adds_nothing) {
    static const char *const bad[][2] = {
        {"", "empty"},
        {"sofmax N=3", "softmax"},
        {"softmax", "give N="},
        {"softmax N", "expected KEY=VALUE, got \"N\""},
        {"softmax N=3,", "got \"\""},
        {"softmax N=-3", "got \"-3\""},
        {"softmax N=99999999999999999999", "whole number"},
        {"softmax N=9223372036854775807", "no machine"},
        {"softmax N=3 N=4", "N is given twice"},
        {"softmax N=3 shape=2", "shape: no such key; there are dtype batch N"},
        {"softmax N=3 dtype=f32,i32", "i32"},
        {"softmax N=3 dtype=float", "got \"float\""},
        {"softmax N=3 batch=1x1x1x1x1x1x1x1", "9 axes"},
        {"softmax N=3 batch=2x", "got \"2x\""},
        {"softmax N=3 layout=odd", "one of contiguous padded"},
        {"softmax N=3 x.shape=3", "x has only dtype, layout, data"},
        {"softmax N=3 y.in_place=y", "one of x"},
        {"rms_norm N=3 eps=-1", "eps"},
        {"rms_norm N=3 eps=nan", "a number"},
        {"matmul M=1 N=1 K=1 trans_a=2", "0 or 1"},
        {"add shape=2x3 b.shape=4", "4"},
        {"add shape=2x3 b.shape=3 y.in_place=b", "type and shape of b"},
        {"matmul M=1..200 N=1..200 K=8", "more than 32768"},
        {"matmul M=0..9223372036854775807 N=8 K=8", "more than 32768"},
        {"matmul M=9..1 N=8 K=8", "got \"9..1\""},
        {"matmul M=N N=8 K=8", "give N=... before it"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        cr_expect_neq(tgh_parse(bad[i][0], &cases), TG_OK, "%s", bad[i][0]);
        cr_expect(strstr(tg_last_error(), bad[i][1]), "%s: %s", bad[i][0], tg_last_error());
        cr_expect_eq(cases.count, 0);
    }
}
