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

/* A large factor shows the error of a small tail, as it does in a gated op. */
Test(gelu, the_negative_tail_keeps_its_digits) {
    TG_EXPECT("geglu dtype=f32 N=3", .in = {TG_VALUES(10, 200, 7000, -2, -3, -4)},
              .out = {TG_VALUES(-0.45500264, -0.80993882, -0.88679477)}, .tolerance = 3e-6);
}

Test(gelu, slopes_far_from_zero) {
    TG_EXPECT("gelu_backward dtype=f32 shape=4 approximate=none,tanh",
              .in = {TG_VALUES(1), TG_VALUES(1e20, -1e20, 3e38, -3e38)}, .out = {TG_VALUES(1, 0, 1, 0)});
    TG_EXPECT("geglu_backward dtype=f32 N=1", .in = {TG_VALUES(1e30), TG_VALUES(1e30, -100)},
              .out = {TG_VALUES(0)});
}
