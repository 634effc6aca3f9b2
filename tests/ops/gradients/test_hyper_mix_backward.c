#include <tilegym/test.h>

TG_TEST_OP(hyper_mix_backward);

Test(hyper_mix_backward, known_gradients) {
    TG_EXPECT("hyper_mix_backward N=2 M=2 C=2 branch=1 post=1 dx=1 dmix=1 dbranch=1 dpost=1",
              .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(1, 0, 1, -1), TG_VALUES(1, 2, 0, -1), TG_VALUES(2, 1),
                     TG_VALUES(3, -1)},
              .out = {TG_VALUES(1, 2, -1, 0), TG_VALUES(1, -1, 3, -1), TG_VALUES(0, 2), TG_VALUES(4, 10)});
}

Test(hyper_mix_backward, streams_that_feed_nothing_get_zeros) {
    TG_EXPECT("hyper_mix_backward dtype=f32 N=2 M=0 C=3 dx=1", .out = {TG_VALUES(0)});
}
