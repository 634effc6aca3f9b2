#include <tilegym/test.h>

TG_TEST_OP(silu);
TG_TEST_OP(silu_backward);

Test(silu, known_values) {
    TG_EXPECT("silu shape=5", .in = {TG_VALUES(0, 1, -1, 200, -200)},
              .out = {TG_VALUES(0, 0.7310586, -0.2689414, 200, 0)}, .tolerance = 2e-5);
}

Test(silu, known_slopes) {
    TG_EXPECT("silu_backward shape=4", .in = {TG_VALUES(2), TG_VALUES(0, 1, 200, -200)},
              .out = {TG_VALUES(1, 1.8553410, 2, 0)}, .tolerance = 1e-6);
}
