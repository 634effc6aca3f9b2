#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(moe_router);

Test(moe_router, of_equal_logits_the_first_wins) {
    TG_EXPECT("moe_router E=6 k=3", .in = {TG_VALUES(-INFINITY, 5, 5, -INFINITY, 5, 5)},
              .out = {TG_VALUES(0.25), TG_VALUES(1, 2, 4)});
}

Test(moe_router, a_masked_expert_comes_last_and_gets_no_weight) {
    TG_EXPECT("moe_router E=3 k=3", .in = {TG_VALUES(-INFINITY, -INFINITY, -7)},
              .out = {TG_VALUES(1, 0, 0), TG_VALUES(2, 0, 1)});
}

Test(moe_router, renormalized_weights_add_up_to_one) {
    TG_EXPECT("moe_router E=4 k=2 renormalize=1", .in = {TG_VALUES(1, 3, 2, 3)},
              .out = {TG_VALUES(0.5), TG_VALUES(1, 3)});
}
