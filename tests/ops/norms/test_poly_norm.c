#include <tilegym/test.h>

TG_TEST_OP(poly_norm);
TG_TEST_OP(poly_norm_backward);

/* Each power of (a, -a) has the root mean square of its first element. */
Test(poly_norm, rows_of_any_size) {
    TG_EXPECT("poly_norm dtype=f32 batch=3 N=2 bias=1 eps=1e-12",
              .in = {TG_VALUES(2, -2, 1e10, -1e10, 3e38, -3e38), TG_VALUES(1, 2, 4), TG_VALUES(0.5)},
              .out = {TG_VALUES(7.5, -2.5)}, .tolerance = 1e-5);
}

/* A row of (a, 0) keeps its direction as a changes, so only the slope by its second element is not 0. */
Test(poly_norm_backward, rows_of_any_size) {
    TG_EXPECT(
        "poly_norm_backward dtype=f32 batch=3 N=2 eps=1e-12",
        .in = {TG_VALUES(0, 2, 0, 1e10, 0, 1e30), TG_VALUES(2, 0, 1e10, 0, 1e30, 0), TG_VALUES(1, 2, 4)},
        .out = {TG_VALUES(0, 5.6568542)}, .tolerance = 1e-5);
}
