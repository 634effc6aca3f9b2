#include <float.h>
#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(add);

Test(add, known_sums) {
    TG_EXPECT("add shape=4", .in = {TG_VALUES(1, -2, 0.5, 100), TG_VALUES(2, 2, 0.25, -101)},
              .out = {TG_VALUES(3, 0, 0.75, -1)});
    TG_EXPECT("add shape=scalar", .in = {TG_VALUES(2), TG_VALUES(3)}, .out = {TG_VALUES(5)});
}

Test(add, broadcasts_rows_and_columns) {
    TG_EXPECT("add shape=2x3 a.shape=2x1 b.shape=3", .in = {TG_VALUES(10, 20), TG_VALUES(1, 2, 3)},
              .out = {TG_VALUES(11, 12, 13, 21, 22, 23)});
}

Test(add, rounds_once_to_nearest_even) {
    TG_EXPECT("add dtype=bf16 shape=2", .in = {TG_VALUES(256, 258), TG_VALUES(1)},
              .out = {TG_VALUES(256, 260)});
    TG_EXPECT("add dtype=f16 shape=2", .in = {TG_VALUES(2048, 2050), TG_VALUES(1)},
              .out = {TG_VALUES(2048, 2052)});
}

Test(add, infinities_and_overflow) {
    TG_EXPECT("add shape=3", .in = {TG_VALUES(INFINITY, INFINITY, NAN), TG_VALUES(1, -INFINITY, 1)},
              .out = {TG_VALUES(INFINITY, NAN, NAN)});
    TG_EXPECT("add dtype=f32 shape=2", .in = {TG_VALUES(-FLT_MAX), TG_VALUES(-FLT_MAX, FLT_MAX)},
              .out = {TG_VALUES(-INFINITY, 0)});
    TG_EXPECT("add dtype=f16 shape=1", .in = {TG_VALUES(65504), TG_VALUES(16)}, .out = {TG_VALUES(INFINITY)});
}

Test(add, off_a_16_byte_boundary) {
    TG_EXPECT("add dtype=bf16 shape=3x64 layout=misaligned", .in = {TG_VALUES(1, 2, 3), TG_VALUES(10)},
              .out = {TG_VALUES(11, 12, 13)});
}

Test(add, rows_more_than_2_to_the_31_apart) {
    TG_EXPECT("add dtype=bf16 shape=2x2 layout=far", .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(10, 20, 30, 40)},
              .out = {TG_VALUES(11, 22, 33, 44)});
}
