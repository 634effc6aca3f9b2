#include <tilegym/test.h>

TG_TEST_OP(hyper_weights_backward);

#define ONE_STREAM "hyper_weights_backward T=1 K=2 streams=1 dx=1 dweight=1 dbias=1"

/* x is (2, 2), so rms is 2, and u is (0, 0, 1). */
Test(hyper_weights_backward, known_gradients) {
    TG_EXPECT(ONE_STREAM,
              .in = {TG_VALUES(2), TG_VALUES(1, 2, 1, -1, -2, 0), TG_VALUES(0), TG_VALUES(0.5, 1, 1),
                     TG_VALUES(2), TG_VALUES(8, 4, 4)},
              .out = {TG_VALUES(4, -4), TG_VALUES(2, 2, 4), TG_VALUES(2, 2, 4)}, .tolerance = 1e-6);
}

Test(hyper_weights_backward, saturated_gates_pass_nothing) {
    TG_EXPECT(ONE_STREAM, .in = {[3] = TG_VALUES(0, 2, 1), TG_VALUES(1), TG_VALUES(3, 5, 0)},
              .out = {TG_VALUES(0), TG_VALUES(0), TG_VALUES(0)});
}
