#include <tilegym/test.h>

TG_TEST_OP(copy);

Test(copy, rounds_to_nearest_even) {
    TG_EXPECT("copy dtype=f32 shape=3 y.dtype=bf16", .in = {TG_VALUES(257, 259, 259.5)}, .out = {TG_VALUES(256, 260, 260)});
}
