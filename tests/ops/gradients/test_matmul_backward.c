#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(matmul_backward);
TG_TEST_OP(bmm_backward);

Test(matmul_backward, nothing_passes_where_relu_was_shut) {
    TG_EXPECT("matmul_backward dtype=f32 M=1 N=2 K=1 activation=relu bias=1 da=1 db=1 dbias=1",
              .in = {TG_VALUES(5, 7), TG_VALUES(2), TG_VALUES(3, 4), TG_VALUES(0, -9)},
              .out = {TG_VALUES(15), TG_VALUES(10, 0), TG_VALUES(5, 0)});
}

Test(matmul_backward, c0_can_shut_relu) {
    TG_EXPECT("matmul_backward dtype=f32 M=1 N=2 K=1 activation=relu alpha=2 beta=-3 c0=1 da=1 db=1 dc0=1",
              .in = {TG_VALUES(5, 7), TG_VALUES(2), TG_VALUES(3, 4), [6] = TG_VALUES(3, 6)},
              .out = {TG_VALUES(30), TG_VALUES(20, 0), [3] = TG_VALUES(-15, 0)});
}

/* 129/128 times 3 is no bf16. */
Test(matmul_backward, a_scale_across_the_sum_is_not_rounded_into_terms_that_cancel) {
    TG_EXPECT("matmul_backward dtype=bf16 M=2 N=1 K=1 trans_b=0,1 scale_b=1 db=1",
              .in = {TG_VALUES(129.0 / 128, -1), TG_VALUES(1), TG_VALUES(1), [5] = TG_VALUES(3)},
              .out = {[1] = TG_VALUES(3.0 / 128)});
    TG_EXPECT("matmul_backward dtype=bf16 M=1 N=2 K=1 scale_a=1 da=1",
              .in = {TG_VALUES(129.0 / 128, -1), TG_VALUES(1), TG_VALUES(1), [4] = TG_VALUES(3)},
              .out = {TG_VALUES(3.0 / 128)});
}

Test(matmul_backward, a_scale_of_one_number_does_not_make_the_gradient_underflow) {
    TG_EXPECT("matmul_backward dtype=f16 M=2 N=2 K=3 trans_b=0,1 scale_a.shape=scalar scale_b.shape=scalar "
              "da=1 db=1",
              .in = {TG_VALUES(0x1p-13), TG_VALUES(0x1p14), TG_VALUES(0x1p15), [4] = TG_VALUES(0x1p-12),
                     TG_VALUES(0x1p-13)},
              .out = {TG_VALUES(0x1p-22), TG_VALUES(0x1p-23)});
}

Test(bmm_backward, masked_rows_add_nothing) {
    TG_EXPECT("bmm_backward B=2 M=2 N=1 K=1 counts=1 da=1 db=1",
              .in = {TG_VALUES(5, NAN), TG_VALUES(2, INFINITY), TG_VALUES(3), TG_VALUES(1, 3)},
              .out = {TG_VALUES(15, 0, NAN, NAN), TG_VALUES(10, NAN)});
}
