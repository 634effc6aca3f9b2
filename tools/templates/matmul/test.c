#include <tilegym/test.h>

TG_TEST_OP(OP_NAME);

Test(OP_NAME, known_answer) {
    TG_EXPECT("OP_NAME M=1 N=2 K=2", .in = {TG_VALUES(1, 2), TG_VALUES(2, 4, 6, 8)},
              .out = {TG_VALUES(7, 10)});
}
