#include <tilegym/test.h>

TG_TEST_OP(gated_delta_rule_backward);

Test(gated_delta_rule_backward, known_answer) {
    TG_EXPECT("gated_delta_rule_backward B=1 T=3 H=1 D=1 Dv=1",
              .in = {TG_VALUES(2), TG_VALUES(1, 2, 3), TG_VALUES(4), TG_VALUES(0)},
              .out = {TG_VALUES(8, 24, 48)}, .tolerance = 1e-6);
}
