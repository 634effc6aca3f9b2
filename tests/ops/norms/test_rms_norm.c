#include <tilegym/inspect.h>
#include <tilegym/test.h>

TG_TEST_OP(rms_norm);
TG_TEST_OP(rms_norm_backward);

Test(rms_norm, weight_shift_and_rstd) {
    TG_EXPECT("rms_norm N=4 eps=0 weight=1 weight_shift=1 rstd=1",
              .in = {TG_VALUES(2, -2, 2, -2), TG_VALUES(0, 1, 2, -1)},
              .out = {TG_VALUES(1, -2, 3, 0), TG_VALUES(0.5)}, .tolerance = 1e-6);
}

Test(rms_norm, eps_is_inside_the_root) {
    TG_EXPECT("rms_norm N=2 eps=3", .in = {TG_VALUES(1, -1)}, .out = {TG_VALUES(0.5, -0.5)},
              .tolerance = 1e-6);
    TG_EXPECT("rms_norm N=2 rstd=1", .in = {TG_VALUES(0)}, .out = {TG_VALUES(0), TG_VALUES(1000)},
              .tolerance = 1e-3);
}

/* The storage holds 1, 2, 3, 4. */
Test(rms_norm, rows_that_are_the_columns_of_their_storage) {
    TG_EXPECT("rms_norm batch=2 N=2 eps=0 x.layout=permuted", .in = {TG_VALUES(1, 3, 2, 4)},
              .out = {TG_VALUES(0.4472136, 1.3416408, 0.6324555, 1.2649111)}, .tolerance = 1e-6);
}

Test(rms_norm, padding_stays_out_of_the_mean) {
    TG_EXPECT("rms_norm N=3 eps=0", .in = {TG_VALUES(1, 2, 3)},
              .out = {TG_VALUES(0.4629100, 0.9258201, 1.3887301)}, .tolerance = 1e-6);
}

Test(rms_norm, squares_do_not_overflow_f16) {
    TG_EXPECT("rms_norm dtype=f16 N=2", .in = {TG_VALUES(60000, -60000)}, .out = {TG_VALUES(1, -1)});
}

Test(rms_norm, more_rows_than_a_grid_is_high) {
    TG_EXPECT("rms_norm dtype=f16 batch=65536x1x1 N=8 eps=0", .in = {TG_VALUES(3, -3)},
              .out = {TG_VALUES(1, -1)});
}

Test(rms_norm, empty_with_null_data_launches_nothing) {
    int64_t shape[] = {3, 0, 2520};
    tg_tensor x = tg_view(NULL, TG_BF16, tg_default_device(), 3, shape), y = x;
    tg_call call = {.in = {&x}, .out = {&y}};
    tg_plan *plan;
    cr_assert_eq(tg_plan_create("rms_norm", &call, &plan), TG_OK, "%s", tg_last_error());
    cr_expect_eq(tg_plan_step_count(plan), 0);
    cr_expect_eq(tg_plan_run(plan, &call), TG_OK, "%s", tg_last_error());
    tg_plan_destroy(plan);
}

Test(rms_norm, backward_of_a_known_row) {
    TG_EXPECT("rms_norm_backward N=2 weight=1 weight_shift=1 dweight=1",
              .in = {TG_VALUES(1, 0), TG_VALUES(2, -2), TG_VALUES(0.5), TG_VALUES(3, 7)},
              .out = {TG_VALUES(1, 1), TG_VALUES(1, 0)});
}

Test(rms_norm, no_rows_give_a_dweight_of_zeros) {
    TG_EXPECT("rms_norm_backward batch=0 N=5 weight=1 dweight=1", .in = {{0}}, .out = {{0}, TG_VALUES(0)});
}

static size_t backward_workspace(int64_t rows, int64_t cols) {
    tg_tensor x = tg_view(NULL, TG_BF16, TG_HOST, 2, (int64_t[]){rows, cols}), dx = x;
    tg_tensor rstd = tg_view(NULL, TG_F32, TG_HOST, 1, &rows),
              dweight = tg_view(NULL, TG_F32, TG_HOST, 1, &cols);
    tg_target target;
    tg_plan *plan;
    cr_assert_eq(tg_describe_target("sm_90a", &target), TG_OK, "%s", tg_last_error());
    tg_status status = tg_plan_describe(
        "rms_norm_backward", &(tg_call){.in = {&x, &x, &rstd}, .out = {&dx, &dweight}}, &target, &plan);
    if (status == TG_ERR_UNSUPPORTED)
        cr_skip_test("%s", tg_last_error());
    cr_assert_eq(status, TG_OK, "%s", tg_last_error());
    size_t bytes = tg_plan_workspace_size(plan);
    tg_plan_destroy(plan);
    return bytes;
}

Test(rms_norm, the_workspace_does_not_grow_with_the_input) {
    for (int64_t cols = 64; cols <= 1 << 22; cols *= 4)
        cr_expect_leq(backward_workspace(1 << 20, cols), 5 << 20, "for rows of %lld", (long long)cols);
}

Test(rms_norm, rows_whose_squares_f32_cannot_hold) {
    const tg_values rows =
        TG_VALUES(0x1p100, 0x7p100, 1, 7, 0x1p-100, 0x7p-100, 0x1p125, 0x7p125, 0x1p-132, 0x7p-132);
    TG_EXPECT("rms_norm dtype=f32,bf16 batch=5 N=2 eps=0", .in = {rows}, .out = {TG_VALUES(0.2, 1.4)},
              .tolerance = 1e-6);
    TG_EXPECT("rms_norm dtype=f32 batch=2 N=2,5000", .in = {TG_VALUES(1e30, 7e30)},
              .out = {TG_VALUES(0.2, 1.4)}, .tolerance = 2e-6);
    TG_EXPECT("rms_norm dtype=f32 batch=2 N=1 eps=0 rstd=1", .in = {TG_VALUES(0x1p100, 0x1p-100)},
              .out = {TG_VALUES(1), TG_VALUES(0x1p-100, 0x1p100)});
    TG_EXPECT("rms_norm dtype=f32 N=2 eps=3e38", .in = {TG_VALUES(1e19)}, .out = {TG_VALUES(0.5)},
              .tolerance = 1e-6);
    TG_EXPECT("rms_norm_backward dtype=f32 batch=2 N=2",
              .in = {TG_VALUES(2, 0), TG_VALUES(0x1p100, 0x1p100, 0x1p-100, 0x1p-100),
                     TG_VALUES(0x1p-100, 0x1p100)},
              .out = {TG_VALUES(0x1p-100, -0x1p-100, 0x1p100, -0x1p100)});
}
