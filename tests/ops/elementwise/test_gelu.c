#include <tilegym/test.h>

TG_TEST_OP(gelu);
TG_TEST_OP(gelu_backward);

Test(gelu, the_two_forms_differ) {
    TG_EXPECT("gelu shape=4", .in = {TG_VALUES(0, 1, -2, -100)},
              .out = {TG_VALUES(0, 0.8413447, -0.0455003, 0)}, .tolerance = 1e-6);
    TG_EXPECT("gelu shape=4 approximate=tanh", .in = {TG_VALUES(0, 1, -2, -100)},
              .out = {TG_VALUES(0, 0.8411920, -0.0454023, 0)}, .tolerance = 1e-6);
}

Test(gelu, known_slopes) {
    TG_EXPECT("gelu_backward shape=4", .in = {TG_VALUES(1), TG_VALUES(0, 1, 100, -100)},
              .out = {TG_VALUES(0.5, 1.0833155, 1, 0)}, .tolerance = 1e-6);
    TG_EXPECT("gelu_backward shape=4 approximate=tanh", .in = {TG_VALUES(1), TG_VALUES(0, 1, 100, -100)},
              .out = {TG_VALUES(0.5, 1.0829641, 1, 0)}, .tolerance = 1e-6);
}
