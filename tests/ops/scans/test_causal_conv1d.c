#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(causal_conv1d);
TG_TEST_OP(causal_conv1d_backward);

Test(causal_conv1d, a_token_sees_only_those_under_its_taps) {
    TG_EXPECT("causal_conv1d B=1 T=6 C=1 W=2", .in = {TG_VALUES(1, 2, NAN, 4, 5, 6), TG_VALUES(10, 1)},
              .out = {TG_VALUES(1, 12, NAN, NAN, 45, 56)});
}

Test(causal_conv1d, one_new_token_moves_the_state_on) {
    TG_EXPECT("causal_conv1d B=1 T=1 C=1 W=4 initial_state=1 final_state.in_place=initial_state",
              .in = {TG_VALUES(4), TG_VALUES(8, 4, 2, 1), [3] = TG_VALUES(1, 2, 3)},
              .out = {TG_VALUES(26), TG_VALUES(2, 3, 4)});
}
