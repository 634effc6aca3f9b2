#include <tilegym/test.h>

TG_TEST_OP(transpose);

Test(transpose, known_matrix) {
    TG_EXPECT("transpose M=2 N=3 dtype=bf16", .in = {TG_VALUES(1, 2, 3, 4, 5, 6)},
              .out = {TG_VALUES(1, 4, 2, 5, 3, 6)});
    TG_EXPECT("transpose dtype=i32 M=2 N=2", .in = {TG_VALUES(16777217, 2, 3, -2147483647)},
              .out = {TG_VALUES(16777217, 3, 2, -2147483647)});
}

Test(transpose, fp8_stays_fp8) {
    for (tg_dtype dtype = TG_F8E4M3; dtype <= TG_F8E5M2; dtype++) {
        tg_tensor x = tg_view(NULL, dtype, TG_HOST, 2, (int64_t[]){2, 3}), y = {0};
        cr_assert_eq(tg_infer("transpose", &(tg_call){.in = {&x}, .out = {&y}}), TG_OK);
        cr_expect_eq(y.dtype, dtype);
    }
    TG_EXPECT("transpose M=2 N=2 dtype=e4m3 y.dtype=e4m3", .in = {TG_VALUES(448, 2, 3, 0x1p-9)},
              .out = {TG_VALUES(448, 3, 2, 0x1p-9)});
}
