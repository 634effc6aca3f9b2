#include <tilegym/test.h>

TG_TEST_OP(silu_and_mul);
TG_TEST_OP(silu_and_mul_backward);

Test(silu_and_mul, the_first_half_is_the_gate) {
    TG_EXPECT("silu_and_mul N=2", .in = {TG_VALUES(1, 0, 2, 5)}, .out = {TG_VALUES(1.4621172, 0)},
              .tolerance = 1e-6);
    TG_EXPECT("silu_and_mul_backward N=1", .in = {TG_VALUES(1), TG_VALUES(1, 2)},
              .out = {TG_VALUES(1.8553410, 0.7310586)}, .tolerance = 1e-6);
}

Test(silu_and_mul, a_half_off_a_16_byte_boundary) {
    TG_EXPECT("silu_and_mul dtype=bf16 batch=3 N=4", .in = {TG_VALUES(100, 100, 100, 100, 1, 2, 3, 4)},
              .out = {TG_VALUES(100, 200, 300, 400)});
}
