#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(cross_entropy);
TG_TEST_OP(cross_entropy_backward);

Test(cross_entropy, ignored_and_out_of_range_targets) {
    TG_EXPECT("cross_entropy N=4 V=2 lse=1", .in = {TG_VALUES(3), TG_VALUES(1, -100, 2, -1)},
              .out = {TG_VALUES(0.6931472, 0, NAN, NAN), TG_VALUES(3.6931472)}, .tolerance = 1e-6);
    TG_EXPECT("cross_entropy_backward N=3 V=2",
              .in = {TG_VALUES(2), TG_VALUES(0), TG_VALUES(1, -100, 2), TG_VALUES(0.6931472)},
              .out = {TG_VALUES(1, -1, 0, 0, NAN, NAN)}, .tolerance = 1e-6);
}

Test(cross_entropy, a_large_offset_changes_nothing) {
    TG_EXPECT("cross_entropy dtype=f32 N=1 V=2", .in = {TG_VALUES(1e30), TG_VALUES(0)},
              .out = {TG_VALUES(0.6931472)}, .tolerance = 1e-6);
    TG_EXPECT("cross_entropy_backward dtype=f32 N=3 V=2",
              .in = {TG_VALUES(2), TG_VALUES(1e30, 1e30, 0, 0, -1e6, -1e6), TG_VALUES(0),
                     TG_VALUES(1e30, 0.6931472, -999999.3068528)},
              .out = {TG_VALUES(-1, 1)}, .tolerance = 1e-6);
}

Test(cross_entropy, a_large_offset_changes_nothing_at_any_scale) {
    TG_EXPECT("cross_entropy dtype=f32 N=1 V=2 logit_scale=0.3", .in = {TG_VALUES(1e30), TG_VALUES(0)},
              .out = {TG_VALUES(0.6931472)}, .tolerance = 1e-6);
    TG_EXPECT("cross_entropy_backward dtype=f32 N=1 V=2 logit_scale=0.3",
              .in = {TG_VALUES(2), TG_VALUES(1e6), TG_VALUES(0), TG_VALUES(300000.69)},
              .out = {TG_VALUES(-0.3, 0.3)}, .tolerance = 1e-6);
}

Test(cross_entropy, an_ignored_row_may_hold_anything) {
    TG_EXPECT("cross_entropy N=1 V=2 ignore_index=0", .in = {TG_VALUES(NAN), TG_VALUES(0)},
              .out = {TG_VALUES(0)});
    TG_EXPECT("cross_entropy_backward N=1 V=2 ignore_index=0",
              .in = {TG_VALUES(NAN), TG_VALUES(NAN), TG_VALUES(0), TG_VALUES(NAN)}, .out = {TG_VALUES(0)});
}

/* Both classes lose log 2, and lse is log 2. Smoothing makes the weights 1.5 and 2.5. */
Test(cross_entropy, weights_smoothing_and_z_loss) {
    TG_EXPECT("cross_entropy N=3 V=2 class_weights=1 total=1 count=1 label_smoothing=0.5 z_loss=1",
              .in = {TG_VALUES(0), TG_VALUES(0, -100, 1), TG_VALUES(1, 3)},
              .out = {TG_VALUES(1.5201738, 0, 2.2133210), [2] = TG_VALUES(3.7334948), TG_VALUES(4)},
              .tolerance = 1e-6);
}

Test(cross_entropy, padding_gets_no_share_under_a_cap) {
    TG_EXPECT("cross_entropy N=1 V=3 soft_cap=1", .in = {TG_VALUES(-INFINITY), TG_VALUES(0)},
              .out = {TG_VALUES(1.0986123)}, .tolerance = 1e-6);
}
