#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(log_softmax);
TG_TEST_OP(log_softmax_backward);

Test(log_softmax, a_large_offset_changes_nothing) {
    TG_EXPECT("log_softmax dtype=f32 N=2", .in = {TG_VALUES(1e30)}, .out = {TG_VALUES(-0.6931472)},
              .tolerance = 1e-6);
}

Test(log_softmax, minus_infinity_stays) {
    TG_EXPECT("log_softmax batch=2 N=2", .in = {TG_VALUES(-INFINITY, -INFINITY, -INFINITY, 3)},
              .out = {TG_VALUES(-INFINITY, -INFINITY, -INFINITY, 0)});
}

Test(log_softmax, backward_of_a_known_row) {
    TG_EXPECT("log_softmax_backward N=2", .in = {TG_VALUES(1, 2), TG_VALUES(0, -INFINITY)},
              .out = {TG_VALUES(-2, 2)});
}
