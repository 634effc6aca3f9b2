#include <tilegym/test.h>

TG_TEST_OP(sum);

Test(sum, adds_in_f32) {
    TG_EXPECT("sum dtype=bf16 N=4096", .in = {TG_VALUES(1)}, .out = {TG_VALUES(4096)});
    TG_EXPECT("sum dtype=f16 N=4", .in = {TG_VALUES(60000, 60000, -60000, -60000)}, .out = {TG_VALUES(0)});
}

Test(sum, an_empty_row_gives_zero) { TG_EXPECT("sum batch=3 N=0", .in = {{0}}, .out = {TG_VALUES(0)}); }

Test(sum, every_piece_of_a_long_row_counts_once) {
    TG_EXPECT("sum dtype=f32 batch=2 N=1000001", .in = {TG_VALUES(1)}, .out = {TG_VALUES(1000001)});
}
