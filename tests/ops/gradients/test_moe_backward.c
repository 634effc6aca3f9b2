#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(moe_backward);

/* A gate of 32 is its own silu, with a slope of 1. So y = weight * 3 * (32 x) * (2 x). */
Test(moe_backward, one_expert_a_skipped_slot_and_a_bad_id) {
    TG_EXPECT("moe_backward T=2 D=1 E=1 I=1 k=2 dx=1 dw_gate_up=1 dw_down=1 dtopk_weights=1",
              .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(32, 2), TG_VALUES(3), TG_VALUES(0.5, NAN, 1, 1),
                     TG_VALUES(0, -1, 1, -1)},
              .out = {TG_VALUES(192, NAN), TG_VALUES(3, 48), TG_VALUES(32), TG_VALUES(192, 0, NAN, 0)},
              .tolerance = 1e-4);
}
