#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(mul);

Test(mul, broadcasts_rows_and_columns) {
    TG_EXPECT("mul shape=2x3 a.shape=2x1 b.shape=3", .in = {TG_VALUES(10, -2), TG_VALUES(1, 2, 3)},
              .out = {TG_VALUES(10, 20, 30, -2, -4, -6)});
}

Test(mul, zero_times_infinity) {
    TG_EXPECT("mul shape=2", .in = {TG_VALUES(0, -1), TG_VALUES(INFINITY)},
              .out = {TG_VALUES(NAN, -INFINITY)});
}
