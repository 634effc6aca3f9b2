#include "ppo.h"

#include <math.h>
#include <tilegym/test.h>

static void add_op(void) { cr_assert_eq(tg_register(&ppo_ops), TG_OK, "%s", tg_last_error()); }
TestSuite(ppo_loss, .init = add_op);

TG_TEST_OP(ppo_loss);

/* Both actions have a chance of 1/2. The ratios are 2, 2, 1/2 and 1/2, and the clip binds in the first and
 * last. */
Test(ppo_loss, a_clipped_step_has_no_gradient) {
    TG_EXPECT("ppo_loss dtype=f32 N=4 A=2 entropy_weight=0",
              .in = {TG_VALUES(0), TG_VALUES(0), TG_VALUES(log(0.25), log(0.25), 0, 0),
                     TG_VALUES(1, -1, 1, -1), TG_VALUES(0), TG_VALUES(0)},
              .out = {TG_VALUES(-1.2, 2, -0.5, 0.8), TG_VALUES(0, 0, 1, -1, -0.25, 0.25, 0, 0), TG_VALUES(0)},
              .tolerance = 1e-6);
}

/* The chances are 1/4, 3/4 and 0, so the entropy is 0.5623351. */
Test(ppo_loss, entropy_and_value_with_a_masked_action) {
    TG_EXPECT("ppo_loss dtype=f32 N=1 A=3 entropy_weight=1",
              .in = {TG_VALUES(0, log(3), -INFINITY), TG_VALUES(1), TG_VALUES(0), TG_VALUES(0), TG_VALUES(5),
                     TG_VALUES(2)},
              .out = {TG_VALUES(4.5 - 0.5623351), TG_VALUES(-0.2059898, 0.2059898, 0), TG_VALUES(3)},
              .tolerance = 1e-6);
}

Test(ppo_loss, an_action_out_of_range_gives_nan) {
    TG_EXPECT("ppo_loss dtype=f32 N=2 A=2",
              .in = {TG_VALUES(0), TG_VALUES(-1, 2), TG_VALUES(0), TG_VALUES(1), TG_VALUES(0), TG_VALUES(0)},
              .out = {TG_VALUES(NAN), TG_VALUES(NAN), TG_VALUES(0)});
}
