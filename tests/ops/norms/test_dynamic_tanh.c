#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(dynamic_tanh);
TG_TEST_OP(dynamic_tanh_backward);

Test(dynamic_tanh, known_values) {
    TG_EXPECT("dynamic_tanh N=3 bias=1",
              .in = {TG_VALUES(0, 2, -INFINITY), TG_VALUES(0.5), TG_VALUES(1, 2, 3), TG_VALUES(1)},
              .out = {TG_VALUES(1, 2.5231883, -2)}, .tolerance = 1e-6);
}
