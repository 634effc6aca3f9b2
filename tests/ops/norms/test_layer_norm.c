#include <tilegym/test.h>

TG_TEST_OP(layer_norm);
TG_TEST_OP(layer_norm_backward);

Test(layer_norm, padding_stays_out_of_the_variance) {
    TG_EXPECT("layer_norm N=3 eps=0", .in = {TG_VALUES(1, 2, 3)},
              .out = {TG_VALUES(-1.2247449, 0, 1.2247449)}, .tolerance = 1e-6);
}

Test(layer_norm, a_large_mean_does_not_cancel) {
    TG_EXPECT("layer_norm dtype=f32 N=4 eps=0", .in = {TG_VALUES(40000, 40001, 40002, 40003)},
              .out = {TG_VALUES(-1.3416408, -0.4472136, 0.4472136, 1.3416408)}, .tolerance = 1e-6);
}

Test(layer_norm, a_mean_that_f32_cannot_hold) {
    TG_EXPECT("layer_norm dtype=f32 N=2 eps=0", .in = {TG_VALUES(16777214, 16777215)},
              .out = {TG_VALUES(-1, 1)}, .tolerance = 1e-6);
}

Test(layer_norm, weight_bias_mean_and_rstd) {
    TG_EXPECT("layer_norm N=2 eps=3 weight=1 bias=1 mean=1 rstd=1",
              .in = {TG_VALUES(4, 6), TG_VALUES(2, 4), TG_VALUES(10, 20)},
              .out = {TG_VALUES(9, 22), TG_VALUES(5), TG_VALUES(0.5)}, .tolerance = 2e-6);
}

Test(layer_norm, backward_of_a_known_row) {
    TG_EXPECT("layer_norm_backward N=4 dweight=1 dbias=1",
              .in = {TG_VALUES(4, 0, 0, 0), TG_VALUES(7, 3, 7, 3), TG_VALUES(5), TG_VALUES(0.5)},
              .out = {TG_VALUES(1, 0, -1, 0), TG_VALUES(4, 0, 0, 0), TG_VALUES(4, 0, 0, 0)});
}
