#include <tilegym/test.h>

TG_TEST_OP(OP_NAME);

Test(OP_NAME, known_answer) {
    TG_EXPECT("OP_NAME shape=3", .in = {TG_VALUES(1, -3, 0)}, .out = {TG_VALUES(0.5, -0.75, 0)});
}
