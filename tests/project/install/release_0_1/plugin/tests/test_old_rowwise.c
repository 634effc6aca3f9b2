#include <tilegym/test.h>

TG_TEST_OP(old_rowwise);

Test(old_rowwise, known_answer) {
    TG_EXPECT("old_rowwise N=3", .in = {TG_VALUES(1, -2, 4)}, .out = {TG_VALUES(0.125, -0.25, 0.5)});
}
