/* Each bad call gives a status and a sentence with the values in it, and writes nothing. */
#include "fixture.h"

#include <math.h>
#include <string.h>

TestSuite(bad_calls, .init = register_fixture);

Test(bad_calls, unknown_names_suggest_the_nearest) {
    REFUSED(tg_dispatch("tiems", &call), TG_ERR_NOT_FOUND, "unknown op \"tiems\"; did you mean \"times\"?");
    call.backend = "even,refrence";
    REFUSED(tg_dispatch("times", &call), TG_ERR_NOT_FOUND, "times: unknown backend \"refrence\"",
            "\"reference\"?");
    call.backend = ",";
    REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "names no backend");
    call.backend = NULL;
    call.attrs[3] = tg_float("Factr", 1);
    REFUSED(tg_dispatch("times", &call), TG_ERR_NOT_FOUND, "times: unknown attribute \"Factr\"",
            "\"factor\"?");
    call.attrs[3] = tg_str("mode", "negat");
    REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "mode is \"negat\"", "plain negate", "\"negate\"?");
}

Test(bad_calls, null_arguments) {
    REFUSED(tg_dispatch(NULL, &call), TG_ERR_ARGUMENT, "name is NULL");
    REFUSED(tg_dispatch("times", NULL), TG_ERR_ARGUMENT, "call is NULL");
    REFUSED(tg_infer("times", NULL), TG_ERR_ARGUMENT, "call is NULL");
    REFUSED(tg_problem_bind("times", &call, NULL), TG_ERR_ARGUMENT, "NULL");
    REFUSED(tg_plan_create("times", &call, NULL), TG_ERR_ARGUMENT, "NULL");
    REFUSED(tg_plan_lookup("times", &call, NULL), TG_ERR_ARGUMENT, "NULL");
    REFUSED(tg_plan_describe("times", &call, NULL, NULL), TG_ERR_ARGUMENT, "target is NULL");
    REFUSED(tg_plan_run(NULL, &call), TG_ERR_ARGUMENT, "plan is NULL");
    REFUSED(tg_register(NULL), TG_ERR_ARGUMENT, "table is NULL");
    call.reserved[7] = 1;
    REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "reserved");
}

Test(bad_calls, attribute_values) {
    const struct {
        tg_attr attr;
        const char *message;
    } cases[] = {
        {tg_float("factor", 100.5), "attribute factor is 100.5; expected 0 to 100"},
        {tg_int("factor", -1), "attribute factor is -1; expected 0 to 100"},
        {tg_float("factor", NAN), "attribute factor is NaN"},
        {tg_float("factor", 1e-50), "attribute factor is 1e-50, which is too near 0 for an f32"},
        {tg_str("factor", "2"), "attribute factor is a string; expected a float"},
        {tg_float("level", 2), "attribute level is a float; expected an int"},
        {tg_int("level", 9), "attribute level is 9; expected 0 to 8"},
        {tg_int("level", 7), "times: level 7 is unlucky"},
        {tg_int("fast", 2), "attribute fast is 2; expected 0 to 1"},
        {tg_int("mode", 1), "attribute mode is an int; expected a string"},
        {tg_str("mode", NULL), "attribute mode is NULL"},
        {{.name = "level", .type = (tg_attr_type)99}, "attribute level is of no type"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        call.attrs[0] = cases[i].attr;
        REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, cases[i].message);
    }
    call.attrs[0] = call.attrs[11] = tg_int("level", 2);
    REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "attribute level is given twice");
}

Test(bad_calls, a_float_that_is_not_finite_in_a_kernel) {
    const double values[] = {INFINITY, -INFINITY, 1e39, -1e300};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        call.attrs[0] = tg_float("weight_shift", values[i]);
        REFUSED(tg_dispatch("rms_norm", &call), TG_ERR_ARGUMENT, "attribute weight_shift is",
                "expected -3.4");
        call.attrs[0] = tg_float("eps", values[i]);
        REFUSED(tg_dispatch("rms_norm", &call), TG_ERR_ARGUMENT, "attribute eps is", "expected 0 to 3.4");
    }
}

Test(bad_calls, missing_and_surplus_operands) {
    const tg_plan *cached;
    MUST(tg_plan_lookup("times", &call, &cached));
    REFUSED(tg_dispatch("times", &(tg_call){.out = {&y}}), TG_ERR_ARGUMENT,
            "input x is required, but in[0] is NULL");
    REFUSED(tg_dispatch("times", &(tg_call){.in = {&x}}), TG_ERR_ARGUMENT, "output y is required");
    call.in[11] = &x;
    REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "in[11] is set, but the op has 2 inputs");
    call.in[11] = NULL;
    call.out[2] = &y;
    REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "out[2] is set, but the op has 2 outputs");
}

Test(bad_calls, ranks_and_shapes) {
    y = F32(outputs, 2, 5);
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE,
            "times: output y has shape [2, 5]; expected [..., N], where N = 4 from input x");
    y = F32(outputs, 1, 2, 4);
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "[1, 2, 4]", "where ... = [2] from input x");
    x.rank = 0;
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "input x has shape []; expected [..., N]");
    x = F32(inputs, 1, 1, 1, 1, 1, 1, 1, 1, 1);
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "input x has rank 9; expected 0 to 8");
    x.rank = INT32_MIN;
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "rank -2147483648");
    x = F32(inputs, 2, -4);
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "[2, -4], with a negative extent");
}

Test(bad_calls, a_transposed_operand_is_shown_as_given) {
    tg_tensor a = F32(inputs, 2, 4), b = F32(inputs, 4, 3), c = F32(outputs, 2, 3);
    tg_call product = {.in = {&a, &b}, .out = {&c}, .attrs = {tg_bool("trans_b", true)}};
    REFUSED(
        tg_dispatch("matmul", &product), TG_ERR_SHAPE,
        "input b has shape [4, 3], which trans_b makes [3, 4]; expected [K, N], where K = 4 from input a");
}

Test(bad_calls, sizes_that_overflow) {
    int64_t huge = INT64_C(1) << 40;
    x = F32(inputs, huge, huge);
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "[1099511627776, 1099511627776]", "overflows");
    x = F32(NULL, INT64_MAX, INT64_MAX, 0);
    REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "overflows");
    const int64_t strides[] = {INT64_MAX, INT64_MIN, INT64_C(1) << 62, -(INT64_C(1) << 51)};
    for (int i = 0; i < 4; i++) {
        x = F32(inputs, 2, 4);
        x.stride[0] = strides[i];
        REFUSED(tg_dispatch("times", &call), TG_ERR_SHAPE, "input x", "span overflows");
    }
    tg_tensor column = F32(inputs, huge, 1), row = F32(inputs, huge);
    REFUSED(tg_infer("add", &(tg_call){.in = {&column, &row}, .out = {&y}}), TG_ERR_SHAPE, "overflows");
}

Test(bad_calls, types) {
    y.dtype = TG_F16;
    REFUSED(tg_dispatch("times", &call), TG_ERR_DTYPE, "output y is f16; expected f32, since input x is f32");
    x.dtype = TG_I64;
    REFUSED(tg_dispatch("times", &call), TG_ERR_DTYPE, "input x is i64; expected f32, f16, bf16 or e4m3");
    x.dtype = (tg_dtype)77;
    REFUSED(tg_dispatch("times", &call), TG_ERR_DTYPE, "input x has dtype 77");
}

Test(bad_calls, devices) {
    y.device = TG_CUDA(1);
    REFUSED(tg_dispatch("times", &call), TG_ERR_DEVICE, "output y is on cuda:1, but input x is on cpu");
    move_to(TG_CUDA(2));
    REFUSED(tg_dispatch("times", &call), TG_ERR_DEVICE, "there is no cuda:2: the last GPU is cuda:1");
    move_to(INT32_MIN);
    REFUSED(tg_dispatch("times", &call), TG_ERR_DEVICE, "there is no device -2147483648");
}

Test(bad_calls, pointers_are_checked_on_a_hit_as_on_a_miss) {
    for (int round = 0; round < 2; round++) {
        x.data = NULL;
        REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT,
                "input x has shape [2, 4], but its data is NULL");
        x.data = (char *)inputs + 2;
        REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "input x",
                "not aligned to the 4 bytes of one f32");
        x.data = outputs + 4;
        REFUSED(tg_dispatch("times", &call), TG_ERR_OVERLAP, "output y overlaps input x", "the same address");
    }
}

Test(bad_calls, a_message_has_no_length_limit_and_may_quote_the_last) {
    enum { LENGTH = 1 << 20 };
    cr_expect_eq(tg_fail(TG_ERR_COMPILE, "%*s", LENGTH, "end"), TG_ERR_COMPILE);
    tg_fail(TG_ERR_COMPILE, "log:%s", tg_last_error());
    cr_assert_eq(strlen(tg_last_error()), LENGTH + 4);
    cr_expect_str_eq(tg_last_error() + LENGTH + 1, "end");
    cr_expect_str_eq(tg_status_name(TG_ERR_IO), "TG_ERR_IO");
    cr_expect_str_eq(tg_status_name((tg_status)-1), "unknown");
}
