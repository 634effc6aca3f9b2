#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(relu);
TG_TEST_OP(relu_backward);

Test(relu, keeps_nan) {
    TG_EXPECT("relu shape=5", .in = {TG_VALUES(-2, 0, 3, -INFINITY, NAN)},
              .out = {TG_VALUES(0, 0, 3, 0, NAN)});
}

Test(relu, the_slope_at_zero_is_zero) {
    TG_EXPECT("relu_backward shape=4", .in = {TG_VALUES(5, 6, 7, INFINITY), TG_VALUES(-1, 0, 1, -1)},
              .out = {TG_VALUES(0, 0, 7, 0)});
}
