#include <tilegym/test.h>

TG_TEST_OP(swiglu);
TG_TEST_OP(swiglu_backward);

Test(swiglu, the_first_operand_is_the_gate) {
    TG_EXPECT("swiglu shape=2", .in = {TG_VALUES(1, 0), TG_VALUES(2, 5)}, .out = {TG_VALUES(1.4621172, 0)},
              .tolerance = 1e-6);
    TG_EXPECT("swiglu_backward shape=1", .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(2)},
              .out = {TG_VALUES(1.8553410), TG_VALUES(0.7310586)}, .tolerance = 1e-6);
}
