#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(hyper_weights);

/* x / rms is (1, 1), so each u is its scale, plus the bias. */
Test(hyper_weights, each_part_has_its_own_scale_and_function) {
    TG_EXPECT("hyper_weights T=1 K=2 streams=1 pre_scale=-1 post_scale=0 mix_scale=3 eps=0 rms=1",
              .in = {TG_VALUES(4), TG_VALUES(0.5), TG_VALUES(1)},
              .out = {TG_VALUES(0.5, 1.4621172, 4), TG_VALUES(4)}, .tolerance = 1e-6);
}

Test(hyper_weights, squares_that_overflow_are_not_taken_for_a_row_of_zeros) {
    TG_EXPECT("hyper_weights dtype=f32 T=1 K=2 streams=1", .in = {TG_VALUES(1e20)}, .out = {TG_VALUES(NAN)});
}
