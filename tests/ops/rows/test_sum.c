#include <stdlib.h>
#include <tilegym/test.h>

TG_TEST_OP(sum);
TG_TEST_OP(sum_backward);

Test(sum, adds_in_f32) {
    TG_EXPECT("sum dtype=bf16 N=4096", .in = {TG_VALUES(1)}, .out = {TG_VALUES(4096)});
    TG_EXPECT("sum dtype=f16 N=4", .in = {TG_VALUES(60000, 60000, -60000, -60000)}, .out = {TG_VALUES(0)});
}

Test(sum, an_empty_row_gives_zero) { TG_EXPECT("sum batch=3 N=0", .in = {{0}}, .out = {TG_VALUES(0)}); }

Test(sum, every_piece_of_a_long_row_counts_once) {
    TG_EXPECT("sum dtype=f32 batch=2 N=1000001", .in = {TG_VALUES(1)}, .out = {TG_VALUES(1000001)});
}

/* Row r of this view starts at element r of one buffer, so that over 2^32 elements take little memory. */
enum { DOWN = 3, ACROSS = 4801, ROWS = DOWN * ACROSS, COLS = 300001 };
static float buffer[ROWS + COLS];

static tg_tensor many_long_rows(void) {
    tg_tensor x = tg_view(buffer, TG_F32, TG_HOST, 3, (int64_t[]){DOWN, ACROSS, COLS});
    x.stride[0] = ACROSS, x.stride[1] = 1;
    return x;
}

Test(sum, its_workspace_and_argmaxs_have_a_limit) {
    for (int is_argmax = 0; is_argmax < 2; is_argmax++) {
        tg_tensor x = many_long_rows();
        x.shape[0] = 40;
        tg_tensor y = tg_view(NULL, is_argmax ? TG_I64 : TG_F32, TG_HOST, 2, x.shape);
        cr_assert_eq(tg_alloc(&y), TG_OK);
        tg_plan *plan = NULL;
        tg_call call = {.in = {&x}, .out = {&y}, .backend = "cpu"};
        cr_assert_eq(tg_plan_create(is_argmax ? "argmax" : "sum", &call, &plan), TG_OK, "%s",
                     tg_last_error());
        cr_expect_leq(tg_plan_workspace_size(plan), 3 << 20);
        tg_plan_destroy(plan);
        tg_free(&y);
    }
}

Test(sum, it_and_argmax_take_many_long_rows_in_batches) {
    const char *all = getenv("TILEGYM_TEST_ALL");
    if (!all || *all != '1')
        cr_skip_test("only with --all");
    static float sums[ROWS];
    static int64_t places[ROWS];
    for (int i = 0; i < ROWS; i++)
        buffer[i] = 1;
    buffer[COLS - 1] = 2;
    tg_tensor x = many_long_rows(), y = tg_view(sums, TG_F32, TG_HOST, 2, x.shape),
              at = tg_view(places, TG_I64, TG_HOST, 2, x.shape);
    cr_assert_eq(tg_dispatch("sum", &(tg_call){.in = {&x}, .out = {&y}, .backend = "cpu"}), TG_OK);
    cr_assert_eq(tg_dispatch("argmax", &(tg_call){.in = {&x}, .out = {&at}, .backend = "cpu"}), TG_OK);
    for (int row = 0; row < ROWS; row++)
        cr_assert(sums[row] == (float)(ROWS - row + 2) && places[row] == COLS - 1 - row, "row %d", row);
}

Test(sum_backward, each_row_repeats_its_gradient) {
    TG_EXPECT("sum_backward shape=2 length=3", .in = {TG_VALUES(5, -2)},
              .out = {TG_VALUES(5, 5, 5, -2, -2, -2)});
}
