#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(group_gemm);

Test(group_gemm, an_empty_group_and_rows_left_over) {
    TG_EXPECT("group_gemm T=4 K=1 E=3 N=1",
              .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(10, 20, 30), TG_VALUES(1, 1, 3)},
              .out = {TG_VALUES(10, 60, 90, 0)});
}

Test(group_gemm, bad_ends_spoil_every_row) {
    const tg_values bad[] = {TG_VALUES(2, 1, 3), TG_VALUES(-1, 2, 3), TG_VALUES(1, 2, 4)};
    for (size_t n = 0; n < sizeof bad / sizeof *bad; n++)
        TG_EXPECT("group_gemm T=3 K=8 E=3 N=8", .in = {[2] = bad[n]}, .out = {TG_VALUES(NAN)});
}

Test(group_gemm, the_last_of_many_ends_is_checked) {
    static const double ends[1025] = {[1023] = 2, 1};
    TG_EXPECT("group_gemm dtype=bf16 T=3 K=8 E=1025 N=8", .in = {[2] = {ends, 1025}},
              .out = {TG_VALUES(NAN)});
}

Test(group_gemm, an_empty_sum_is_zero) {
    TG_EXPECT("group_gemm T=8 K=0 E=1 N=8", .in = {[2] = TG_VALUES(8)}, .out = {TG_VALUES(0)});
}
