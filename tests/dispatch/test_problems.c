/* From calls to problems: patterns, broadcasting, inference and the problem line. */
#include "fixture.h"

#include <math.h>
#include <string.h>

TestSuite(problems, .init = register_fixture);

static tg_bound_problem bound;

static const char *line_of(const char *op, const tg_call *described) {
    static char line[256];
    MUST(tg_problem_bind(op, described, &bound));
    size_t length = tg_problem_format(&bound.problem, line, sizeof line);
    cr_expect_eq(length, strlen(line));
    return line;
}

static void expect_values(const int64_t *actual, int count, const int64_t *expected) {
    for (int i = 0; i < count; i++)
        cr_expect_eq(actual[i], expected[i], "[%d] is %ld, not %ld", i, actual[i], expected[i]);
}

Test(problems, a_call_computes_with_its_attributes_and_optional_operands) {
    tg_tensor gain = F32(inputs, 4), total = F32(outputs + 8, 2);
    tg_call full = {.in = {&x, &gain},
                    .out = {&y, &total},
                    .attrs = {[2] = tg_int("factor", 3), [7] = tg_str("mode", "negate")}};
    MUST(tg_dispatch("times", &full));
    cr_expect_eq(outputs[7], -3 * 8 * 4);
    cr_expect_eq(outputs[8], -3 * (1 + 4 + 9 + 16));
    MUST(tg_dispatch("times", &call));
    cr_expect_eq(outputs[7], 16);
}

Test(problems, extents_are_solved_from_patterns) {
    tg_tensor wide = F32(inputs, 2, 8), ends = TENSOR(inputs, TG_I64, 4), pair = F32(inputs, 3);
    tg_call split = {.in = {&wide, &ends}, .out = {&y}};
    REFUSED(tg_dispatch("halves", &split), TG_ERR_ARGUMENT, "attribute scale is required");
    split.attrs[0] = tg_int("scale", 0);
    cr_expect_str_eq(line_of("halves", &split), "halves dtype=f32 batch=2 N=4 B=3 scale=0 ends.dtype=i64");
    cr_expect_eq(tg_dim(&bound.problem, "B"), 3);
    cr_expect_eq(tg_dim(&bound.problem, "Z"), 0);
    cr_expect(isnan(tg_attr_float(&bound.problem, "z")));

    split.in[3] = &pair;
    REFUSED(tg_dispatch("halves", &split), TG_ERR_SHAPE, "input pair has shape [3]; expected [2]");
    ends.shape[0] = 0;
    REFUSED(tg_dispatch("halves", &split), TG_ERR_SHAPE, "input ends has shape [0]; expected [B+1]");
    wide.shape[1] = 7;
    REFUSED(tg_dispatch("halves", &split), TG_ERR_SHAPE, "input x has shape [2, 7]; expected [..., 2N]");
}

Test(problems, named_extents_broadcast) {
    tg_tensor wide = F32(inputs, 2, 8), ends = TENSOR(inputs, TG_I32, 4), mask = TENSOR(inputs, TG_BOOL, 4);
    tg_call split = {.in = {&wide, &ends, &mask}, .out = {&y}, .attrs = {tg_float("scale", 0.1)}};
    cr_expect_str_eq(line_of("halves", &split), "halves dtype=f32 batch=2 N=4 B=3 scale=0.1 mask=1");
    expect_values(bound.in[2].shape, SHAPE(3, 4));
    expect_values(bound.in[2].stride, SHAPE(0, 1));
    mask = TENSOR(inputs, TG_BOOL, 2, 1);
    REFUSED(tg_dispatch("halves", &split), TG_ERR_SHAPE, "broadcasts to [B, N], where B = 3 from input ends");
    mask = TENSOR(inputs, TG_BOOL, 1, 3, 4);
    REFUSED(tg_dispatch("halves", &split), TG_ERR_SHAPE, "input mask has shape [1, 3, 4]");
}

Test(problems, leading_axes_broadcast_as_in_numpy) {
    tg_tensor a = F32(inputs, 3, 1), b = F32(inputs, 2, 1, 4), sum = {.data = outputs};
    tg_call add = {.in = {&a, &b}, .out = {&sum}, .backend = "reference"};
    MUST(tg_infer("add", &add));
    cr_expect_str_eq(line_of("add", &add), "add dtype=f32 shape=2x3x4");
    expect_values(bound.in[0].stride, SHAPE(0, 1, 0));
    expect_values(bound.in[1].stride, SHAPE(4, 0, 1));

    b = F32(inputs, 2, 4);
    REFUSED(tg_dispatch("add", &add), TG_ERR_SHAPE, "input b has shape [2, 4]", "... = [3, 1] from input a");
    b = F32(inputs, 4);
    REFUSED(tg_dispatch("add", &add), TG_ERR_SHAPE, "output y has shape [2, 3, 4]", "... = [3, 4]");
    b = F32(NULL, 0);
    MUST(tg_infer("add", &add));
    expect_values(sum.shape, SHAPE(3, 0));
}

Test(problems, inference_describes_outputs_and_keeps_a_type_that_is_allowed) {
    tg_tensor a = tg_view(NULL, TG_BF16, TG_CUDA(7), SHAPE(5, 3)),
              b = tg_view(NULL, TG_BF16, TG_CUDA(7), SHAPE(2, 5));
    tg_tensor c = {.data = outputs, .rank = 99};
    tg_call product = {
        .in = {&a, &b}, .out = {&c}, .attrs = {tg_bool("trans_a", true), tg_int("trans_b", 1)}};
    const tg_dtype asked[] = {TG_NO_DTYPE, TG_I32, TG_F32}, given[] = {TG_BF16, TG_BF16, TG_F32};
    for (int i = 0; i < 3; i++) {
        c.dtype = asked[i];
        MUST(tg_infer("matmul", &product));
        cr_expect_eq(c.dtype, given[i]);
    }
    cr_expect(c.data == outputs && c.device == TG_CUDA(7) && c.rank == 2);
    expect_values(c.shape, SHAPE(3, 2));
    expect_values(c.stride, SHAPE(2, 1));
    cr_expect_str_eq(line_of("matmul", &product),
                     "matmul dtype=bf16 M=3 K=5 N=2 trans_a=1 trans_b=1 c.dtype=f32");
    expect_values(bound.in[0].stride, SHAPE(1, 3));
}

Test(problems, an_output_like_fp8_is_bf16) {
    x.dtype = TG_F8E4M3;
    MUST(tg_infer("times", &call));
    cr_expect_eq(y.dtype, TG_BF16);
}

Test(problems, inference_changes_neither_an_input_nor_a_refused_call) {
    x.stride[0] = 10;
    MUST(tg_infer("times", &(tg_call){.in = {&x}, .out = {&x}}));
    cr_expect_eq(x.stride[0], 10);

    y.rank = 0;
    call.attrs[0] = tg_int("level", 7);
    REFUSED(tg_infer("times", &call), TG_ERR_ARGUMENT, "unlucky");
    cr_expect_eq(y.rank, 0);
}

Test(problems, inference_checks_an_output_that_is_an_input) {
    tg_tensor row = F32(inputs, 4);
    REFUSED(tg_infer("add", &(tg_call){.in = {&x, &row}, .out = {&row}}), TG_ERR_SHAPE,
            "output y has shape [4]", "... = [2, 4]");
    x.dtype = TG_F8E4M3;
    REFUSED(tg_infer("times", &(tg_call){.in = {&x}, .out = {&x}}), TG_ERR_DTYPE, "output y is e4m3");
}

Test(problems, the_line_says_only_what_is_not_the_default) {
    x = TENSOR(inputs, TG_F16, 4);
    y = TENSOR(outputs, TG_F16, 4);
    call.attrs[0] = tg_int("level", 1);
    cr_expect_str_eq(line_of("times", &call), "times dtype=f16 N=4");

    tg_tensor gain = F32(inputs, 4), total = tg_view(outputs, TG_F32, TG_HOST, 0, NULL);
    tg_call full = {.in = {&x, &gain},
                    .out = {&y, &total},
                    .attrs = {tg_str("mode", "negate"), tg_float("factor", 0.1 + 0.2)}};
    const char *line =
        "times dtype=f16 N=4 factor=0.30000000000000004 mode=negate gain=1 total=1 gain.dtype=f32";
    cr_expect_str_eq(line_of("times", &full), line);

    char little[8];
    cr_expect_eq(tg_problem_format(&bound.problem, little, sizeof little), strlen(line));
    cr_expect_str_eq(little, "times d");
    cr_expect_eq(tg_problem_format(&bound.problem, NULL, 0), strlen(line));
}

Test(problems, empty_outputs_need_no_launch_but_any_other_output_does) {
    x = y = F32(NULL, 3, 0, 2520);
    MUST(tg_dispatch("times", &call));
    cr_expect_eq(plans_made, 0);

    x = y = F32(NULL, 3, 0);
    tg_tensor total = F32(outputs, 3);
    MUST(tg_dispatch("times", &(tg_call){.in = {&x}, .out = {&y, &total}}));
    cr_expect(outputs[0] == 0 && outputs[2] == 0 && outputs[3] == UNTOUCHED);
}

Test(problems, an_unused_stride_may_be_anything) {
    x = F32(inputs, 1, 4);
    y = F32(outputs, 1, 4);
    x.stride[0] = INT64_MIN;
    y.stride[0] = INT64_MAX;
    MUST(tg_dispatch("times", &call));
    cr_expect_eq(outputs[3], 8);
}
