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

Test(add_rms_norm, rows_whose_squares_f32_cannot_hold) {
    const tg_values halves = TG_VALUES(0x1p100, 0x7p100, 1, 7, 0x1p-100, 0x7p-100);
    TG_EXPECT("add_rms_norm dtype=f32,bf16 batch=3 N=2 eps=0", .in = {halves, halves, TG_VALUES(1)},
              .out = {TG_VALUES(0.2, 1.4), TG_VALUES(0x2p100, 0xep100, 2, 14, 0x2p-100, 0xep-100)},
              .tolerance = 1e-6);
}
