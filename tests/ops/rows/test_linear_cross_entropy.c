#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(linear_cross_entropy);

/* Both classes have the same weights, so each has a chance of one half. */
Test(linear_cross_entropy, chunks_add_up_and_an_ignored_row_adds_nothing) {
    TG_EXPECT("linear_cross_entropy dtype=f32 N=3 D=1 V=2 chunk_rows=1 x_slope=1 weight_slope=1 bias_slope=1",
              .in = {TG_VALUES(2, 8, 4), TG_VALUES(1, 1), TG_VALUES(0, -100, 0)},
              .out = {TG_VALUES(2 * log(2)), TG_VALUES(0), TG_VALUES(-3, 3), TG_VALUES(-1, 1)},
              .tolerance = 1e-5);
}

/* A sum that was kept in bf16 would stop at 128. */
Test(linear_cross_entropy, many_chunks_are_summed_in_f32) {
    TG_EXPECT("linear_cross_entropy dtype=bf16 N=272 D=1 V=2 chunk_rows=1 weight_slope=1",
              .in = {TG_VALUES(1), TG_VALUES(0), TG_VALUES(0)}, .out = {[2] = TG_VALUES(-136, 136)});
}

Test(linear_cross_entropy, a_target_out_of_range_gives_nan) {
    TG_EXPECT("linear_cross_entropy dtype=f32 N=2 D=1 V=2 x_slope=1",
              .in = {TG_VALUES(1), TG_VALUES(0), TG_VALUES(2, 0)},
              .out = {TG_VALUES(NAN), TG_VALUES(NAN, 0)});
}
