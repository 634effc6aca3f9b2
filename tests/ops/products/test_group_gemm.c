#include <tilegym/test.h>

TG_TEST_OP(group_gemm);

Test(group_gemm, an_empty_group_and_rows_left_over) {
    TG_EXPECT("group_gemm T=4 K=1 E=3 N=1",
              .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(10, 20, 30), TG_VALUES(1, 1, 3)},
              .out = {TG_VALUES(10, 60, 90, 0)});
}

Test(group_gemm, ends_that_fall_or_overshoot_are_clamped) {
    TG_EXPECT("group_gemm T=3 K=1 E=4 N=1",
              .in = {TG_VALUES(1, 2, 3), TG_VALUES(10, 20, 30, 40), TG_VALUES(-5, 2, 1, 99)},
              .out = {TG_VALUES(20, 40, 120)});
}

Test(group_gemm, an_empty_sum_is_zero) {
    TG_EXPECT("group_gemm T=8 K=0 E=1 N=8", .in = {[2] = TG_VALUES(8)}, .out = {TG_VALUES(0)});
}
