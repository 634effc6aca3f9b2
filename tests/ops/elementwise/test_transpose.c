#include <tilegym/test.h>

TG_TEST_OP(transpose);

Test(transpose, known_matrix) {
    TG_EXPECT("transpose M=2 N=3 dtype=bf16", .in = {TG_VALUES(1, 2, 3, 4, 5, 6)},
              .out = {TG_VALUES(1, 4, 2, 5, 3, 6)});
    TG_EXPECT("transpose dtype=i32 M=2 N=2", .in = {TG_VALUES(16777217, 2, 3, -2147483647)},
              .out = {TG_VALUES(16777217, 3, 2, -2147483647)});
}
