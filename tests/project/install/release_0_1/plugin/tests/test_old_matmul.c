#include <tilegym/test.h>

TG_TEST_OP(old_matmul);

Test(old_matmul, known_answer) {
    TG_EXPECT("old_matmul M=1 N=2 K=2", .in = {TG_VALUES(1, 2), TG_VALUES(2, 4, 6, 8)},
              .out = {TG_VALUES(7, 10)});
}
