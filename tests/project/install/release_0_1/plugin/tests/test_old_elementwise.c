#include <tilegym/test.h>

TG_TEST_OP(old_elementwise);

Test(old_elementwise, known_answer) {
    TG_EXPECT("old_elementwise shape=3", .in = {TG_VALUES(1, -3, 0)}, .out = {TG_VALUES(0.5, -0.75, 0)});
}
