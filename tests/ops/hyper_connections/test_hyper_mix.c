#include <tilegym/test.h>

TG_TEST_OP(hyper_mix);

Test(hyper_mix, known_answer) {
    TG_EXPECT("hyper_mix N=2 C=1 M=2 branch=1 post=1",
              .in = {TG_VALUES(1, 10), TG_VALUES(1, 2, 3, 4), TG_VALUES(100), TG_VALUES(0, 1)},
              .out = {TG_VALUES(21, 143)});
}
