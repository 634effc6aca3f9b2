#include <tilegym/inspect.h>
#include <tilegym/test.h>

TG_TEST_OP(conv2d_backward);

#define IMAGE TG_VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9)
#define ONE_CHANNEL "conv2d_backward B=1 H=3 W=3 C=1 F=1 R=2 S=2 dx=1 dw=1 dbias=1"

Test(conv2d_backward, known_gradients) {
    TG_EXPECT(ONE_CHANNEL, .in = {TG_VALUES(1, 0, 0, 2), IMAGE, TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(1, 2, 0, 3, 6, 4, 0, 6, 8), TG_VALUES(11, 14, 20, 23), TG_VALUES(3)});
}

Test(conv2d_backward, stride_and_padding) {
    TG_EXPECT(ONE_CHANNEL " stride=2 padding=1", .in = {TG_VALUES(1, 0, 0, 2), IMAGE, TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(4, 0, 0, 0, 2, 4, 0, 6, 8), TG_VALUES(10, 12, 16, 19), TG_VALUES(3)});
}

Test(conv2d_backward, pixels_that_no_tap_meets_get_zeros) {
    TG_EXPECT(ONE_CHANNEL " stride=1,2,536870912 dilation=2",
              .in = {TG_VALUES(2), IMAGE, TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(2, 0, 4, 0, 0, 0, 6, 0, 8), TG_VALUES(2, 6, 14, 18), TG_VALUES(2)});
}

static size_t launches_on_hopper(int64_t channels, int64_t stride) {
    int64_t side = 6 / stride;
    tg_tensor grad = tg_view(NULL, TG_BF16, TG_HOST, 4, (int64_t[]){1, side, side, 8});
    tg_tensor x = tg_view(NULL, TG_BF16, TG_HOST, 4, (int64_t[]){1, 6, 6, channels}), dx = x;
    tg_tensor w = tg_view(NULL, TG_BF16, TG_HOST, 4, (int64_t[]){8, 3, 3, channels}), dw = w;
    tg_call call = {
        .in = {&grad, &x, &w}, .out = {&dx, &dw}, .attrs = {tg_int("stride", stride), tg_int("padding", 1)}};
    tg_target hopper;
    tg_plan *plan;
    cr_assert_eq(tg_describe_target("sm_90a", &hopper), TG_OK);
    tg_status status = tg_plan_describe("conv2d_backward", &call, &hopper, &plan);
    if (status == TG_ERR_UNSUPPORTED)
        cr_skip_test("%s", tg_last_error());
    cr_assert_eq(status, TG_OK, "%s", tg_last_error());
    size_t count = tg_plan_step_count(plan);
    tg_plan_destroy(plan);
    return count;
}

Test(conv2d_backward, only_unaligned_filters_cost_a_copy) {
    for (int64_t stride = 1; stride <= 3; stride++) {
        cr_expect_eq(launches_on_hopper(8, stride), 2);
        cr_expect_eq(launches_on_hopper(4, stride), 3);
    }
}
