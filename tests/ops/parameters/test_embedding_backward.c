#include <tilegym/test.h>

TG_TEST_OP(embedding_backward);

Test(embedding_backward, repeats_add_up_and_an_id_out_of_range_adds_nothing) {
    TG_EXPECT("embedding_backward T=6 vocabulary=3 D=1 ids.dtype=i64",
              .in = {TG_VALUES(1, 2, 4, 8, 16, 32), TG_VALUES(2, -1, 0, 2, 3, 0x1p32)},
              .out = {TG_VALUES(4, 0, 9)});
}

/* A sum that was kept in bf16 would stop at 256. */
Test(embedding_backward, a_sum_is_rounded_once) {
    TG_EXPECT("embedding_backward dtype=bf16 T=1280 vocabulary=1 D=8", .in = {TG_VALUES(1), TG_VALUES(0)},
              .out = {TG_VALUES(1280)});
}
