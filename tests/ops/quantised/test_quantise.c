#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(quantise);
TG_TEST_OP(quantise_int8);
TG_TEST_OP(quantise_mxfp4);
TG_TEST_OP(quantise_nvfp4);
TG_TEST_OP(dequantise);
TG_TEST_OP(dequantise_4bit);

Test(quantise, zeros_an_outlier_and_nan_keep_to_their_groups) {
    TG_EXPECT("quantise dtype=f32 M=1 N=7 group=2", .in = {TG_VALUES(0, 0, 896, -1, NAN, 1, 7)},
              .out = {TG_VALUES(0, 0, 448, -0.5, NAN, NAN, 448), TG_VALUES(0x1p-126, 2, NAN, 0x1p-6)});
}

Test(quantise, a_power_of_two_is_rounded_up) {
    TG_EXPECT("quantise dtype=f32 M=2 N=1 power_of_two=1", .in = {TG_VALUES(448, 480)},
              .out = {TG_VALUES(448, 240), TG_VALUES(1, 2)});
}

Test(quantise_int8, a_tie_goes_to_the_even_code_and_an_infinity_shows_in_the_scale) {
    TG_EXPECT("quantise_int8 dtype=f32 M=2 N=3", .in = {TG_VALUES(254, 1, 3, INFINITY, 1, 1)},
              .out = {TG_VALUES(127, 0, 2, 0, 0, 0), TG_VALUES(2, NAN)});
}

/* The codes of 6 and -1 are 7 and 10. */
Test(quantise_mxfp4, the_first_value_takes_the_low_half) {
    TG_EXPECT("quantise_mxfp4 dtype=f32 M=1 P=1", .in = {TG_VALUES(24, -4)},
              .out = {TG_VALUES(0xa7), TG_VALUES(4)});
}

Test(quantise_nvfp4, both_scales_divide) {
    TG_EXPECT("quantise_nvfp4 dtype=f32 M=1 P=1", .in = {TG_VALUES(9, -1.5), TG_VALUES(0.5)},
              .out = {TG_VALUES(0xa7), TG_VALUES(3)});
}

Test(dequantise, a_block_shares_its_scale) {
    TG_EXPECT("dequantise dtype=i8 M=3 N=3 rows=2 group=2", .in = {TG_VALUES(-2), TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(-2, -2, -4, -2, -2, -4, -6, -6, -8)});
}

Test(dequantise_4bit, both_scales_multiply) {
    TG_EXPECT("dequantise_4bit dtype=e2m1x2 M=1 P=1 whole_scale=1",
              .in = {TG_VALUES(0xa7), TG_VALUES(3), TG_VALUES(0.5)}, .out = {TG_VALUES(9, -1.5)});
}
