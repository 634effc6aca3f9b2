#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(tanh);
TG_TEST_OP(tanh_backward);

Test(tanh, known_values) {
    TG_EXPECT("tanh shape=4", .in = {TG_VALUES(0, 1, 200, -INFINITY)},
              .out = {TG_VALUES(0, 0.7615942, 1, -1)}, .tolerance = 1e-6);
}

/* 1 - tanh(x)^2 would be 0 in f32. */
Test(tanh, the_slope_does_not_cancel) {
    TG_EXPECT("tanh_backward dtype=f32 shape=1", .in = {TG_VALUES(1), TG_VALUES(10)},
              .out = {TG_VALUES(8.2446145e-9)}, .tolerance = 1e-13);
}
