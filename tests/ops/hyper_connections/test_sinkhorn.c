#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(sinkhorn);

Test(sinkhorn, a_column_far_below_the_rest_is_not_lost) {
    TG_EXPECT("sinkhorn N=2", .in = {TG_VALUES(512, 0)}, .out = {TG_VALUES(0.5)}, .tolerance = 1e-6);
}

Test(sinkhorn, a_masked_element_stays_zero) {
    TG_EXPECT("sinkhorn N=2 iterations=1", .in = {TG_VALUES(0, 0, -INFINITY, 0)},
              .out = {TG_VALUES(1, 1.0 / 3, 0, 2.0 / 3)}, .tolerance = 1e-6);
}
