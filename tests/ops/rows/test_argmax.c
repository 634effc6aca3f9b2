#include <math.h>
#include <string.h>
#include <tilegym/test.h>

TG_TEST_OP(argmax);

Test(argmax, the_first_maximum) {
    TG_EXPECT("argmax batch=2 N=4", .in = {TG_VALUES(1, 7, 7, 2, -3, -2, -5, -2)}, .out = {TG_VALUES(1, 1)});
    TG_EXPECT("argmax dtype=bf16 N=1000002", .in = {TG_VALUES(1, 2, 5)}, .out = {TG_VALUES(2)});
}

Test(argmax, the_first_nan_wins) {
    TG_EXPECT("argmax N=4", .in = {TG_VALUES(INFINITY, 1, NAN, NAN)}, .out = {TG_VALUES(2)});
    TG_EXPECT("argmax dtype=bf16 N=1000002", .in = {TG_VALUES(INFINITY, NAN)}, .out = {TG_VALUES(1)});
}

Test(argmax, padding_never_wins) {
    TG_EXPECT("argmax N=3", .in = {TG_VALUES(-INFINITY)}, .out = {TG_VALUES(0)});
}

Test(argmax, refuses_an_empty_row) {
    tg_tensor x = tg_view(NULL, TG_F32, TG_HOST, 2, (int64_t[]){3, 0}), y = {0};
    cr_expect_eq(tg_infer("argmax", &(tg_call){.in = {&x}, .out = {&y}}), TG_ERR_SHAPE);
    cr_expect(strstr(tg_last_error(), "3 rows of length N = 0"), "%s", tg_last_error());
}
