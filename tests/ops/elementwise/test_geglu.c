#include <tilegym/test.h>

TG_TEST_OP(geglu);
TG_TEST_OP(geglu_backward);

Test(geglu, the_second_half_is_the_gate) {
    TG_EXPECT("geglu N=2", .in = {TG_VALUES(2, 5, 1, 0)}, .out = {TG_VALUES(1.6826895, 0)},
              .tolerance = 1e-6);
    TG_EXPECT("geglu_backward N=1", .in = {TG_VALUES(1), TG_VALUES(2, 1)},
              .out = {TG_VALUES(0.8413447, 2.1666309)}, .tolerance = 1e-6);
}
