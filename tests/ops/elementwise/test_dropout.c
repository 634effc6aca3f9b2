#include <math.h>
#include <string.h>
#include <tilegym/test.h>

TG_TEST_OP(dropout);
TG_TEST_OP(dropout_backward);

/* Philox 2x32-10 turns counter 0 and key 0 into 0xff1dae59 and 0x6cd10df2: 0.99655 and 0.42506 of the
 * range. */
Test(dropout, follows_philox) {
    TG_EXPECT("dropout dtype=f32 shape=2 p=0.425", .in = {TG_VALUES(0.575)}, .out = {TG_VALUES(1, 1)},
              .tolerance = 1e-6);
    TG_EXPECT("dropout dtype=f32 shape=2 p=0.4251", .in = {TG_VALUES(0.5749)}, .out = {TG_VALUES(1, 0)},
              .tolerance = 1e-6);
    TG_EXPECT("dropout dtype=f32 shape=2 p=0.99609375", .in = {TG_VALUES(1)}, .out = {TG_VALUES(256, 0)},
              .tolerance = 1e-4);
    TG_EXPECT("dropout dtype=f32 shape=2 p=0.9966", .in = {TG_VALUES(1)}, .out = {TG_VALUES(0, 0)});
}

Test(dropout, keeps_all_or_nothing) {
    TG_EXPECT("dropout shape=300 p=0", .in = {TG_VALUES(1, -2, 3)}, .out = {TG_VALUES(1, -2, 3)});
    TG_EXPECT("dropout shape=300 p=1", .in = {TG_VALUES(1, INFINITY, NAN)}, .out = {TG_VALUES(0)});
}

Test(dropout, needs_a_seed) {
    float value = 1;
    tg_tensor x = tg_view(&value, TG_F32, TG_HOST, 0, NULL);
    cr_expect_eq(tg_dispatch("dropout", &(tg_call){.in = {&x}, .out = {&x}}), TG_ERR_ARGUMENT);
    cr_expect(strstr(tg_last_error(), "seed is required"), "%s", tg_last_error());
}
