#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(grpo_loss);
TG_TEST_OP(grpo_loss_backward);

/* Every chance is a half, and was a quarter. */
Test(grpo_loss, the_clamp_limits_only_a_gain) {
    TG_EXPECT("grpo_loss batch=4 V=2 old_logp=1 mask=1 clipped=1 slope=1",
              .in = {TG_VALUES(0), TG_VALUES(0, 1, -100, 2), TG_VALUES(1, -1, NAN, 1),
                     TG_VALUES(-1.3862944), [5] = TG_VALUES(1, 1, 0, 1)},
              .out = {TG_VALUES(-1.2, 2, 0, NAN), [2] = TG_VALUES(1, 0, 0, 0), [4] = TG_VALUES(0, 2, 0, NAN)},
              .tolerance = 1e-6);
}

Test(grpo_loss_backward, a_row_with_no_slope_may_hold_anything) {
    TG_EXPECT("grpo_loss_backward batch=2 V=2",
              .in = {TG_VALUES(1), TG_VALUES(0, 0, NAN, NAN), TG_VALUES(0, -100), TG_VALUES(0.6931472),
                     TG_VALUES(2, 0)},
              .out = {TG_VALUES(1, -1, 0, 0)}, .tolerance = 1e-6);
}

Test(grpo_loss, a_large_offset_changes_nothing_at_any_temperature) {
    TG_EXPECT("grpo_loss dtype=f32 batch=1 V=2 temperature=1.5 old_logp=1",
              .in = {TG_VALUES(1e30), TG_VALUES(0), TG_VALUES(1), TG_VALUES(-0.6931472)},
              .out = {TG_VALUES(-1)}, .tolerance = 1e-6);
    TG_EXPECT("grpo_loss_backward dtype=f32 batch=1 V=2 temperature=1.5",
              .in = {TG_VALUES(1), TG_VALUES(1e6), TG_VALUES(0), TG_VALUES(666667.36), TG_VALUES(3)},
              .out = {TG_VALUES(1, -1)}, .tolerance = 1e-6);
}
