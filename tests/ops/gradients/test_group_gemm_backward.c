#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(group_gemm_backward);

Test(group_gemm_backward, an_empty_group_and_a_spare_row_get_zeros) {
    TG_EXPECT("group_gemm_backward T=3 K=1 E=2 N=1 da=1 db=1",
              .in = {TG_VALUES(1, 2, NAN), TG_VALUES(3, 4, NAN), TG_VALUES(NAN, 5), TG_VALUES(0, 2)},
              .out = {TG_VALUES(5, 10, 0), TG_VALUES(0, 11)});
}

Test(group_gemm_backward, bad_ends_give_nan) {
    TG_EXPECT("group_gemm_backward T=3 K=1 E=2 N=1 da=1 db=1",
              .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(1), TG_VALUES(2, 1)},
              .out = {TG_VALUES(NAN), TG_VALUES(NAN)});
}
