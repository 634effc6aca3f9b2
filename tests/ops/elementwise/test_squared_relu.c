#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(squared_relu);
TG_TEST_OP(squared_relu_backward);

Test(squared_relu, known_values) {
    TG_EXPECT("squared_relu shape=4", .in = {TG_VALUES(-INFINITY, 0, 3, NAN)},
              .out = {TG_VALUES(0, 0, 9, NAN)});
    TG_EXPECT("squared_relu_backward shape=2", .in = {TG_VALUES(5), TG_VALUES(-1, 3)},
              .out = {TG_VALUES(0, 30)});
}
