#include <tilegym/test.h>

TG_TEST_OP(group_norm);
TG_TEST_OP(group_norm_backward);

Test(group_norm, each_channel_has_its_own_weight) {
    TG_EXPECT("group_norm B=1 C=4 S=1 groups=2 eps=0 weight=1 bias=1",
              .in = {TG_VALUES(1, 3, 10, 2), TG_VALUES(1, 2, 3, 4), TG_VALUES(0.5)},
              .out = {TG_VALUES(-0.5, 2.5, 3.5, -3.5)}, .tolerance = 1e-6);
}

Test(group_norm, groups_of_any_size_and_offset) {
    TG_EXPECT(
        "group_norm dtype=f32 B=3 C=2 S=2 groups=1 eps=0",
        .in = {TG_VALUES(40000, 40001, 40002, 40003, 1e30, 2e30, 3e30, 4e30, 1e-30, 2e-30, 3e-30, 4e-30)},
        .out = {TG_VALUES(-1.3416408, -0.4472136, 0.4472136, 1.3416408)}, .tolerance = 1e-6);
    TG_EXPECT("group_norm dtype=f32 B=1 C=3 S=7 groups=1", .in = {TG_VALUES(3e38)}, .out = {TG_VALUES(0)});
}

/* The first sums, about that element, would keep only three digits of the variance. */
Test(group_norm, the_first_element_may_lie_far_out) {
    enum { SIZE = 10001 };
    static double x[SIZE] = {1000.3}, y[SIZE] = {100};
    for (int n = 1; n < SIZE; n++)
        y[n] = -0.01;
    TG_EXPECT("group_norm dtype=f32 B=1 C=1 S=10001 groups=1 eps=0", .in = {{x, SIZE}}, .out = {{y, SIZE}},
              .tolerance = 2e-4);
}
