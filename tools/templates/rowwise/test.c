#include <tilegym/test.h>

TG_TEST_OP(OP_NAME);

Test(OP_NAME, known_answer) {
    TG_EXPECT("OP_NAME N=3", .in = {TG_VALUES(1, -2, 4)}, .out = {TG_VALUES(0.125, -0.25, 0.5)});
}
