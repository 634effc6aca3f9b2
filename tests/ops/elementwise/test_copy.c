#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(copy);

Test(copy, rounds_to_nearest_even) {
    TG_EXPECT("copy dtype=f32 shape=3 y.dtype=bf16", .in = {TG_VALUES(257, 259, 259.5)},
              .out = {TG_VALUES(256, 260, 260)});
}

Test(copy, fp8_saturates) {
    const tg_values large = TG_VALUES(465, -1000, 61440, -3e38, INFINITY, -INFINITY, NAN);
    TG_EXPECT("copy dtype=f32 shape=7,56 y.dtype=e4m3", .in = {large},
              .out = {TG_VALUES(448, -448, 448, -448, NAN, NAN, NAN)});
    TG_EXPECT("copy dtype=f32 shape=7,56 y.dtype=e5m2", .in = {large},
              .out = {TG_VALUES(448, -1024, 57344, -57344, INFINITY, -INFINITY, NAN)});
}

Test(copy, integers_do_not_pass_through_f32) {
    TG_EXPECT("copy dtype=i32 shape=2 y.dtype=i64", .in = {TG_VALUES(16777217, -2147483647)},
              .out = {TG_VALUES(16777217, -2147483647)});
}

/* Its low bits could pass for a valid index. */
Test(copy, an_i64_saturates_in_an_i32) {
    TG_EXPECT("copy dtype=i64 shape=3 y.dtype=i32", .in = {TG_VALUES(16777217, 0x1p32 + 5, -0x1p32)},
              .out = {TG_VALUES(16777217, 2147483647, -2147483648.)});
}

Test(copy, floats_are_truncated_and_saturate) {
    TG_EXPECT("copy dtype=f32 shape=6 y.dtype=i32", .in = {TG_VALUES(1.75, -1.75, 3e9, -3e9, INFINITY, NAN)},
              .out = {TG_VALUES(1, -1, 2147483647, -2147483648., 2147483647, 0)});
    TG_EXPECT("copy dtype=f32 shape=3 y.dtype=i64", .in = {TG_VALUES(0x1p40, -INFINITY, NAN)},
              .out = {TG_VALUES(0x1p40, -0x1p63, 0)});
}

Test(copy, whatever_is_not_zero_is_true) {
    TG_EXPECT("copy dtype=f32 shape=4 y.dtype=bool", .in = {TG_VALUES(0, -0.0, 0.25, NAN)},
              .out = {TG_VALUES(0, 0, 1, 1)});
    TG_EXPECT("copy dtype=i64 shape=3 y.dtype=bool", .in = {TG_VALUES(0, 256, 0x1p32)},
              .out = {TG_VALUES(0, 1, 1)});
}

Test(copy, in_place_keeps_an_i64_that_no_double_holds) {
    for (const char *const *backend = (const char *[]){"reference", "cpu", NULL}; *backend; backend++) {
        int64_t value = (INT64_C(1) << 53) + 1;
        tg_tensor x = tg_view(&value, TG_I64, TG_HOST, 0, NULL);
        cr_assert_eq(tg_dispatch("copy", &(tg_call){.in = {&x}, .out = {&x}, .backend = *backend}), TG_OK);
        cr_expect_eq(value, (INT64_C(1) << 53) + 1, "%s", *backend);
    }
}
