#include <string.h>
#include <tilegym/inspect.h>
#include <tilegym/test.h>

TG_TEST_OP(conv2d);

#define IMAGE TG_VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9)
#define ONE_CHANNEL "conv2d B=1 H=3 W=3 C=1 F=1 R=2 S=2"

Test(conv2d, the_filter_is_not_flipped) {
    TG_EXPECT(ONE_CHANNEL, .in = {IMAGE, TG_VALUES(1, 2, 3, 4)}, .out = {TG_VALUES(37, 47, 67, 77)});
}

Test(conv2d, stride_padding_and_dilation) {
    TG_EXPECT(ONE_CHANNEL " stride=2 padding=1", .in = {IMAGE, TG_VALUES(1, 2, 3, 4)},
              .out = {TG_VALUES(4, 18, 36, 77)});
    TG_EXPECT(ONE_CHANNEL " dilation=2", .in = {IMAGE, TG_VALUES(1, 2, 3, 4)}, .out = {TG_VALUES(64)});
}

Test(conv2d, padding_is_not_the_next_image) {
    TG_EXPECT("conv2d B=2 H=1 W=1 C=8 F=1 R=3 S=3 padding=1",
              .in = {TG_VALUES(1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2), TG_VALUES(1)},
              .out = {TG_VALUES(8, 16)});
}

Test(conv2d, with_no_channels_the_result_is_the_bias) {
    TG_EXPECT("conv2d B=1 H=2 W=2 C=0 F=2 R=1 S=1 bias=1", .in = {[2] = TG_VALUES(3, -4)},
              .out = {TG_VALUES(3, -4)});
}

static void expect_refusal(int64_t side, int64_t taps, tg_attr attr, const char *words) {
    tg_tensor x = tg_view(NULL, TG_F32, TG_HOST, 4, (int64_t[]){1, side, side, 1});
    tg_tensor w = tg_view(NULL, TG_F32, TG_HOST, 4, (int64_t[]){1, taps, 1, 1}), y = {0};
    cr_expect_neq(tg_infer("conv2d", &(tg_call){.in = {&x, &w}, .out = {&y}, .attrs = {attr}}), TG_OK);
    cr_expect(strstr(tg_last_error(), words), "no \"%s\" in: %s", words, tg_last_error());
}

Test(conv2d, bad_sizes_are_refused) {
    expect_refusal(2, 3, tg_int("stride", 1), "larger than the padded image");
    expect_refusal(2, 4, tg_int("stride", 2), "larger than the padded image");
    expect_refusal(2, 2, tg_int("dilation", 2), "larger than the padded image");
    expect_refusal(2, 9, tg_int("stride", 1), "H+2*padding");
    expect_refusal(2, 0, tg_int("stride", 1), "at least one tap");
    expect_refusal(2, 1, tg_int("stride", 0), "stride");
    expect_refusal(2, 1, tg_int("padding", -1), "padding");
    expect_refusal(2, 1, tg_int("padding", 1 << 20), "2^29 pixels");
}

/* A launch whose threads gather the pixels sets the depth of its loop. A producer's is left to the backend.
 */
static bool has_producer(int64_t channels, int64_t side, tg_attr attr) {
    tg_tensor x = tg_view(NULL, TG_BF16, TG_HOST, 4, (int64_t[]){2, side, side, channels});
    tg_tensor w = tg_view(NULL, TG_BF16, TG_HOST, 4, (int64_t[]){8, 2, 2, channels}), y = {0};
    tg_call call = {.in = {&x, &w}, .out = {&y}, .attrs = {attr}};
    tg_target hopper;
    tg_plan *plan;
    cr_assert_eq(tg_describe_target("sm_90a", &hopper), TG_OK);
    cr_assert_eq(tg_infer("conv2d", &call), TG_OK, "%s", tg_last_error());
    tg_status status = tg_plan_describe("conv2d", &call, &hopper, &plan);
    if (status == TG_ERR_UNSUPPORTED)
        cr_skip_test("%s", tg_last_error());
    cr_assert_eq(status, TG_OK, "%s", tg_last_error());
    bool has = tg_plan_launch(plan, 0)->stages == 0;
    tg_plan_destroy(plan);
    return has;
}

Test(conv2d, the_copy_engine_takes_only_what_it_can_count) {
    cr_expect(has_producer(8, 20, tg_int("stride", 8)));
    cr_expect_not(has_producer(8, 20, tg_int("stride", 9)));
    cr_expect(has_producer(8, 20, tg_int("padding", 127)));
    cr_expect_not(has_producer(8, 20, tg_int("padding", 128)));
    cr_expect(has_producer(8, 200, tg_int("dilation", 127)));
    cr_expect_not(has_producer(8, 200, tg_int("dilation", 128)));
    cr_expect_not(has_producer(4, 20, tg_int("stride", 1)));
}
