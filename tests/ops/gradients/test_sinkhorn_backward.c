#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(sinkhorn_backward);

/* Near equal logarithms, y[0, 0] is the sigmoid of half of x[0, 0] - x[0, 1] - x[1, 0] + x[1, 1]. */
Test(sinkhorn_backward, known_gradient) {
    TG_EXPECT("sinkhorn_backward dtype=f32 N=2 iterations=1,20", .in = {TG_VALUES(5), TG_VALUES(8, 0, 0, 0)},
              .out = {TG_VALUES(1, -1, -1, 1)}, .tolerance = 1e-5);
}

Test(sinkhorn_backward, a_permutation_does_not_move) {
    TG_EXPECT("sinkhorn_backward dtype=f32 N=2",
              .in = {TG_VALUES(-INFINITY, 1e30, -7, -INFINITY), TG_VALUES(1, 2, 3, 4)}, .out = {TG_VALUES(0)},
              .tolerance = 1e-6);
}
