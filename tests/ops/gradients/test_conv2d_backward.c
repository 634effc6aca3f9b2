#include <tilegym/test.h>

TG_TEST_OP(conv2d_backward);

#define IMAGE TG_VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9)
#define ONE_CHANNEL "conv2d_backward B=1 H=3 W=3 C=1 F=1 R=2 S=2 dx=1 dw=1 dbias=1"

Test(conv2d_backward, known_gradients) {
    TG_EXPECT(ONE_CHANNEL, .in = {TG_VALUES(1, 0, 0, 2), IMAGE, TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(1, 2, 0, 3, 6, 4, 0, 6, 8), TG_VALUES(11, 14, 20, 23), TG_VALUES(3)});
}

Test(conv2d_backward, stride_and_padding) {
    TG_EXPECT(ONE_CHANNEL " stride=2 padding=1", .in = {TG_VALUES(1, 0, 0, 2), IMAGE, TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(4, 0, 0, 0, 2, 4, 0, 6, 8), TG_VALUES(10, 12, 16, 19), TG_VALUES(3)});
}

Test(conv2d_backward, pixels_that_no_tap_meets_get_zeros) {
    TG_EXPECT(ONE_CHANNEL " stride=1,2,536870912 dilation=2",
              .in = {TG_VALUES(2), IMAGE, TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(2, 0, 4, 0, 0, 0, 6, 0, 8), TG_VALUES(2, 6, 14, 18), TG_VALUES(2)});
}
