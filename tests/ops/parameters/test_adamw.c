#include <tilegym/test.h>

TG_TEST_OP(adamw);

/* The corrections undo the averaging exactly, whatever the size of the gradient. */
Test(adamw, the_first_step_moves_by_lr) {
    TG_EXPECT("adamw dtype=f32 shape=2 lr=0.5 weight_decay=0",
              .in = {TG_VALUES(1), TG_VALUES(2, -40), TG_VALUES(0), TG_VALUES(0), TG_VALUES(1)},
              .out = {TG_VALUES(0.5, 1.5), TG_VALUES(0.2, -4), TG_VALUES(0.004, 1.6)}, .tolerance = 1e-6);
}

Test(adamw, lr_scale_scales_the_decay_too) {
    TG_EXPECT(
        "adamw dtype=f32 shape=1 lr=0.5 weight_decay=1 lr_scale=1",
        .in = {TG_VALUES(8), TG_VALUES(0), TG_VALUES(0), TG_VALUES(0), TG_VALUES(1000000), TG_VALUES(0.5)},
        .out = {TG_VALUES(6), TG_VALUES(0), TG_VALUES(0)}, .tolerance = 1e-6);
}
