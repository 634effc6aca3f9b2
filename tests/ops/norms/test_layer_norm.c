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

/* Each row is (1, 2, 3, 4) times a factor, and they share a block. A row of 5,000 takes several tiles. */
#define RAMP(factor) 1 * (factor), 2 * (factor), 3 * (factor), 4 * (factor)
#define STANDARD_RAMP TG_VALUES(-1.3416408, -0.4472136, 0.4472136, 1.3416408)

Test(layer_norm, rows_whose_squares_f32_cannot_hold) {
    TG_EXPECT("layer_norm dtype=f32,bf16 batch=5 N=4 eps=0",
              .in = {TG_VALUES(RAMP(0x1p100), RAMP(1), RAMP(0x1p-100), RAMP(0x1p125), RAMP(0x1p-132))},
              .out = {STANDARD_RAMP}, .tolerance = 1e-6);
    TG_EXPECT("layer_norm dtype=f32 batch=2 N=4,5000", .in = {TG_VALUES(RAMP(1e30))}, .out = {STANDARD_RAMP},
              .tolerance = 2e-6);
    TG_EXPECT("layer_norm dtype=f32 N=4", .in = {TG_VALUES(3e38, 3e38, 3e38, -3e38)},
              .out = {TG_VALUES(0.5773503, 0.5773503, 0.5773503, -1.7320508)}, .tolerance = 1e-6);
}

Test(layer_norm, the_mean_and_rstd_of_such_rows) {
    TG_EXPECT("layer_norm dtype=f32 batch=2 N=2 eps=0 mean=1 rstd=1",
              .in = {TG_VALUES(0x1p100, 0x3p100, 0x1p-100, 0x3p-100)},
              .out = {TG_VALUES(-1, 1), TG_VALUES(0x2p100, 0x2p-100), TG_VALUES(0x1p-100, 0x1p100)});
    TG_EXPECT("layer_norm dtype=f32 N=4 eps=0.25 mean=1 rstd=1", .in = {TG_VALUES(0x1p127)},
              .out = {TG_VALUES(0), TG_VALUES(0x1p127), TG_VALUES(2)});
    TG_EXPECT("layer_norm dtype=f32 N=4 eps=1e-35", .in = {TG_VALUES(0x1p100)}, .out = {TG_VALUES(0)});
}

Test(layer_norm, backward_where_x_less_its_mean_overflows) {
    TG_EXPECT("layer_norm_backward dtype=f32 N=4 dweight=1",
              .in = {TG_VALUES(0, 0, 0, 0x1p100), TG_VALUES(0x3p126, 0x3p126, 0x3p126, -0x3p126),
                     TG_VALUES(0x3p125), TG_VALUES(0x1p-126)},
              .out = {TG_VALUES(0x17p-30, 0x17p-30, 0x17p-30, -0x45p-30), TG_VALUES(0, 0, 0, -0x9p99)});
}
