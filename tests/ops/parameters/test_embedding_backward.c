#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(embedding_backward);

Test(embedding_backward, repeats_add_up_and_padding_adds_nothing) {
    TG_EXPECT("embedding_backward T=6 vocabulary=3 D=1 ids.dtype=i64",
              .in = {TG_VALUES(1, 2, 4, 8, 16, 32), TG_VALUES(2, -1, 0, 2, -1, -1)},
              .out = {TG_VALUES(4, 0, 9)});
}

Test(embedding_backward, any_other_id_out_of_range_spoils_the_table) {
    const double bad[] = {3, -2, 0x1p32};
    for (int n = 0; n < 3; n++)
        TG_EXPECT("embedding_backward T=2 vocabulary=3 D=1 ids.dtype=i64",
                  .in = {TG_VALUES(1), TG_VALUES(0, bad[n])}, .out = {TG_VALUES(NAN)});
}

/* A sum that was kept in bf16 would stop at 256. */
Test(embedding_backward, a_sum_is_rounded_once) {
    TG_EXPECT("embedding_backward dtype=bf16 T=1280 vocabulary=1 D=8", .in = {TG_VALUES(1), TG_VALUES(0)},
              .out = {TG_VALUES(1280)});
}
