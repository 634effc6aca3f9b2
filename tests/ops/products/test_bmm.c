#include <tilegym/test.h>

TG_TEST_OP(bmm);

Test(bmm, each_slice_has_its_own_factors) {
    TG_EXPECT("bmm B=2 M=1 N=2 K=2", .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(1, 0, 0, 1, 0, 1, 2, 0)},
              .out = {TG_VALUES(1, 2, 8, 3)});
}

Test(bmm, an_empty_sum_is_zero) { TG_EXPECT("bmm B=2 M=8 N=16 K=0", .out = {TG_VALUES(0)}); }
