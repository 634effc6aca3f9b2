#include <float.h>
#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(softmax);
TG_TEST_OP(softmax_backward);

Test(softmax, known_row) {
    TG_EXPECT("softmax N=3", .in = {TG_VALUES(1, 2, 3)},
              .out = {TG_VALUES(0.09003057, 0.24472847, 0.66524096)}, .tolerance = 1e-6);
}

Test(softmax, a_large_offset_changes_nothing) {
    TG_EXPECT("softmax dtype=f32 batch=2 N=3", .in = {TG_VALUES(40001, 40002, 40003, -40003, -40002, -40001)},
              .out = {TG_VALUES(0.09003057, 0.24472847, 0.66524096)}, .tolerance = 1e-6);
}

Test(softmax, the_lowest_float_is_not_minus_infinity) {
    TG_EXPECT("softmax dtype=f32 N=3", .in = {TG_VALUES(-FLT_MAX)}, .out = {TG_VALUES(1.0 / 3)},
              .tolerance = 1e-6);
}

Test(softmax, minus_infinity_gets_nothing) {
    TG_EXPECT("softmax batch=2 N=2", .in = {TG_VALUES(-INFINITY, -INFINITY, -INFINITY, 5)},
              .out = {TG_VALUES(0, 0, 0, 1)}, .tolerance = 1e-6);
}

Test(softmax, nan_spoils_only_its_row) {
    TG_EXPECT("softmax batch=2 N=2", .in = {TG_VALUES(NAN, 1, 3, 3)}, .out = {TG_VALUES(NAN, NAN, 0.5, 0.5)},
              .tolerance = 1e-6);
}

Test(softmax, a_wide_row_is_not_zeros) {
    TG_EXPECT("softmax dtype=bf16 N=131072", .in = {TG_VALUES(-7)}, .out = {TG_VALUES(0x1p-17)});
}

Test(softmax, more_rows_than_a_grid_is_high) {
    TG_EXPECT("softmax dtype=f16 batch=71280x1 N=2", .in = {TG_VALUES(3)}, .out = {TG_VALUES(0.5)});
}

Test(softmax, backward_of_a_known_row) {
    TG_EXPECT("softmax_backward N=2", .in = {TG_VALUES(1, 0), TG_VALUES(0.25, 0.75)},
              .out = {TG_VALUES(0.1875, -0.1875)});
}
