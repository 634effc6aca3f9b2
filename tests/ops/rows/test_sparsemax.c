#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(sparsemax);
TG_TEST_OP(sparsemax_backward);

Test(sparsemax, known_rows) {
    TG_EXPECT("sparsemax batch=4 N=3",
              .in = {TG_VALUES(1, 0.5, -1, 7, -INFINITY, 7, -INFINITY, -INFINITY, -INFINITY, 0, NAN, 0)},
              .out = {TG_VALUES(0.75, 0.25, 0, 0.5, 0, 0.5, 0, 0, 0, NAN, NAN, NAN)}, .tolerance = 1e-6);
}

Test(sparsemax, a_large_offset_changes_nothing) {
    TG_EXPECT("sparsemax dtype=f32 N=4", .in = {TG_VALUES(1e30)}, .out = {TG_VALUES(0.25)},
              .tolerance = 1e-6);
}
