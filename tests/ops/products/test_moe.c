#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(moe);

/* silu(32 n) is 32 n in f32, so with these weights expert 0 gives 32 x^2 and expert 1 gives -192 x^2. */
#define TWO_EXPERTS TG_VALUES(32, 1, 32, 2), TG_VALUES(1, -3)

Test(moe, each_token_sums_its_own_experts) {
    TG_EXPECT("moe T=3 D=1 E=2 I=1 k=2",
              .in = {TG_VALUES(1, 2, 1), TWO_EXPERTS, TG_VALUES(0.5, 0.25, 1, 2, 0.5, 1),
                     TG_VALUES(0, 1, 1, 0, 1, 1)},
              .out = {TG_VALUES(-32, -512, -288)}, .tolerance = 1e-4);
}

Test(moe, the_first_half_is_the_gate) {
    TG_EXPECT("moe dtype=f32 T=1 D=2 E=1 I=2 k=1",
              .in = {TG_VALUES(1, 2), TG_VALUES(1, 0, 1, -1, 0, 1, 1, 1), TG_VALUES(1, 0, 1, 1), TG_VALUES(1),
                     TG_VALUES(0)},
              .out = {TG_VALUES(1.4621172, 0.6552929)}, .tolerance = 1e-6);
}

Test(moe, an_id_out_of_range_spoils_only_its_token) {
    TG_EXPECT(
        "moe T=5 D=1 E=2 I=1 k=2 topk_ids.dtype=i64",
        .in = {TG_VALUES(1), TWO_EXPERTS, TG_VALUES(1, 0), TG_VALUES(0, -2, 1, 0, 2, 1, 0, 1, 0x1p32, 0)},
        .out = {TG_VALUES(NAN, -192, NAN, 32, NAN)}, .tolerance = 1e-4);
}

Test(moe, an_id_of_minus_one_is_skipped) {
    TG_EXPECT(
        "moe T=3 D=1 E=2 I=1 k=2",
        .in = {TG_VALUES(1), TWO_EXPERTS, TG_VALUES(1, NAN, 7, 0.5, 1, 1), TG_VALUES(0, -1, -1, 1, -1, -1)},
        .out = {TG_VALUES(32, -96, 0)}, .tolerance = 1e-4);
    TG_EXPECT("moe T=3 D=8 E=0,2 I=8 k=2", .in = {[4] = TG_VALUES(-1)}, .out = {TG_VALUES(0)});
}

Test(moe, every_token_may_choose_the_last_expert) {
    TG_EXPECT("moe dtype=bf16 T=600 D=1 E=2 I=1 k=2",
              .in = {TG_VALUES(1, 2, 4), TWO_EXPERTS, TG_VALUES(0.5), TG_VALUES(1)},
              .out = {TG_VALUES(-192, -768, -3072)});
}

Test(moe, the_experts_results_are_not_rounded_before_they_cancel) {
    TG_EXPECT("moe dtype=bf16 T=1 D=1 E=2 I=2 k=2",
              .in = {TG_VALUES(1), TG_VALUES(32, 32, 1, 1), TG_VALUES(1, 0x1p-12, -1, 0), TG_VALUES(1),
                     TG_VALUES(0, 1)},
              .out = {TG_VALUES(0x1p-7)}, .tolerance = 1e-5);
}

/* The hidden units are 32 * 257/256, which is 32 in bf16, and -32. */
Test(moe, the_hidden_layer_is_rounded_before_its_units_cancel) {
    TG_EXPECT("moe dtype=bf16 T=1 D=2 E=1 I=2 k=1",
              .in = {TG_VALUES(1), TG_VALUES(32, 0, 32, 0, 1, 0x1p-8, -1, 0), TG_VALUES(1), TG_VALUES(1),
                     TG_VALUES(0)},
              .out = {TG_VALUES(0)});
}

Test(moe, an_empty_sum_is_zero) {
    TG_EXPECT("moe T=3 D=8 E=2 I=8 k=0", .out = {TG_VALUES(0)});
    TG_EXPECT("moe T=3 D=8 E=2 I=0 k=1", .in = {[4] = TG_VALUES(1)}, .out = {TG_VALUES(0)});
}

Test(moe, with_no_expert_every_id_is_out_of_range) {
    TG_EXPECT("moe T=3 D=8 E=0 I=8 k=1", .in = {[4] = TG_VALUES(0)}, .out = {TG_VALUES(NAN)});
}
