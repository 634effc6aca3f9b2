#include <tilegym/test.h>

TG_TEST_OP(add_rms_norm);
TG_TEST_OP(add_rms_norm_backward);

/* 257 rounds to 256 in bf16. */
Test(add_rms_norm, normalises_the_rounded_sum) {
    TG_EXPECT("add_rms_norm dtype=bf16 N=2 eps=0 rstd=1",
              .in = {TG_VALUES(256), TG_VALUES(1), TG_VALUES(1, 2)},
              .out = {TG_VALUES(1, 2), TG_VALUES(256), TG_VALUES(1. / 256)}, .tolerance = 1e-8);
}

Test(add_rms_norm, backward_adds_the_gradient_of_the_sum) {
    TG_EXPECT("add_rms_norm_backward N=2 grad_sum=1 dweight=1",
              .in = {TG_VALUES(1, 0), TG_VALUES(2, -2), TG_VALUES(0.5), TG_VALUES(4, 8), TG_VALUES(10, 20)},
              .out = {TG_VALUES(11, 21), TG_VALUES(1, 0)});
}
