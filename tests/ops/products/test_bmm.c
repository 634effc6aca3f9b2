#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(bmm);

Test(bmm, each_slice_has_its_own_factors) {
    TG_EXPECT("bmm B=2 M=1 N=2 K=2", .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(1, 0, 0, 1, 0, 1, 2, 0)},
              .out = {TG_VALUES(1, 2, 8, 3)});
}

Test(bmm, an_empty_sum_is_zero) { TG_EXPECT("bmm B=2 M=8 N=16 K=0", .out = {TG_VALUES(0)}); }

Test(bmm, one_slice_serves_all) {
    TG_EXPECT("bmm B=2 M=1 N=1 K=2 a.shape=1x1x2", .in = {TG_VALUES(1, 2), TG_VALUES(3, 4, 5, 6)},
              .out = {TG_VALUES(11, 17)});
    TG_EXPECT("bmm B=2 M=1 N=1 K=2 b.shape=2x1", .in = {TG_VALUES(3, 4, 5, 6), TG_VALUES(1, 2)},
              .out = {TG_VALUES(11, 17)});
}

Test(bmm, only_slices_broadcast) {
    const int64_t shapes[][2][3] = {{{2, 3, 1}, {2, 4, 5}}, {{2, 3, 4}, {2, 1, 5}}, {{2, 3, 4}, {3, 4, 5}}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        tg_tensor a = tg_view(NULL, TG_F32, TG_HOST, 3, shapes[i][0]);
        tg_tensor b = tg_view(NULL, TG_F32, TG_HOST, 3, shapes[i][1]), c = {0};
        cr_expect_eq(tg_infer("bmm", &(tg_call){.in = {&a, &b}, .out = {&c}}), TG_ERR_SHAPE);
    }
}

Test(bmm, masked_rows_are_zeros_whatever_they_held) {
    TG_EXPECT("bmm B=3 M=2 N=1 K=1 counts=1",
              .in = {TG_VALUES(1, NAN, INFINITY, NAN, 3, 4), TG_VALUES(2), TG_VALUES(1, 0, 2)},
              .out = {TG_VALUES(2, 0, 0, 0, 6, 8)});
}

Test(bmm, a_bad_count_spoils_its_own_slice) {
    TG_EXPECT("bmm B=3 M=2 N=1 K=1 counts.dtype=i64",
              .in = {TG_VALUES(1), TG_VALUES(2), TG_VALUES(-1, 1, 0x1p32)},
              .out = {TG_VALUES(NAN, NAN, 2, 0, NAN, NAN)});
}
