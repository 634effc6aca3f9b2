/* What the cpu backend says about a wrong kernel or plan. */
#include "table.h"
#include <stdlib.h>
#include <string.h>

enum { COLS = 4 };
static float x[2][3][COLS] = {{{1, 2, 3, 4}, {5, 6, 7, 8}}}, y[COLS];

static void set_up(void) {
    register_test_ops();
    setenv("TILEGYM_CPU_CHECKS", "1", 1);
}

TestSuite(host_checks, .init = set_up);

static tg_status dispatch(tg_dtype dtype, tg_attr way, int64_t row, int64_t col) {
    tg_tensor in = tg_view(x, dtype, TG_HOST, 3, (int64_t[]){2, 3, COLS});
    tg_tensor out = tg_view(y, TG_F32, TG_HOST, 1, (int64_t[]){COLS});
    tg_call call = {
        .in = {&in}, .out = {&out}, .attrs = {way, tg_int("row", row), tg_int("col", col)}, .backend = "cpu"};
    return tg_dispatch("tile_stray", &call);
}

static tg_status stray(const char *way, int64_t row, int64_t col) {
    return dispatch(TG_F32, tg_str("way", way), row, col);
}

static void expect_failure(tg_status status, tg_status expected, const char *words) {
    cr_expect_eq(status, expected, "%s, for \"%s\"", tg_status_name(status), words);
    cr_expect(strstr(tg_last_error(), words), "no \"%s\" in: %s", words, tg_last_error());
}

Test(host_checks, a_fault_names_the_operand_the_axis_and_the_index) {
    expect_failure(stray("element", 3, 0), TG_ERR_RUNTIME, "element reaches row 3 of x, which has 3");
    expect_failure(stray("element", 0, 4), TG_ERR_RUNTIME, "element reaches column 4 of x, which has 4");
    expect_failure(stray("element", 1, -1), TG_ERR_RUNTIME, "element reaches column -1 of x");
    expect_failure(stray("load", -1, 0), TG_ERR_RUNTIME, "load reaches tile row -1 of x");
    expect_failure(stray("store", 0, -2), TG_ERR_RUNTIME, "store reaches tile column -2 of y");
    expect_failure(stray("slice", 2, 0), TG_ERR_RUNTIME, "load reaches slice 2 of x, which has 2");
    expect_failure(stray("row_range", 2, 2), TG_ERR_RUNTIME, "row_range reaches row 3 of x, which has 3");
    expect_failure(stray("row_range", -1, 2), TG_ERR_RUNTIME, "row_range reaches row -1 of x");
    expect_failure(stray("row_range", 1, -1), TG_ERR_RUNTIME, "row_range reaches a row count of -1 of x");
    expect_failure(stray("subtile", 2, 0), TG_ERR_RUNTIME, "fails: the subtile lies within its tile");
    cr_expect_eq(stray("element", 1, 3), TG_OK, "%s", tg_last_error());
    cr_expect_eq(y[0], 8);
}

Test(host_checks, running_products_are_awaited_and_named_in_order) {
    expect_failure(stray("unawaited", 0, 0), TG_ERR_RUNTIME, "each start_mma needs a result_of");
    expect_failure(stray("misordered", 0, 0), TG_ERR_RUNTIME, "in the order in which they were started");
}

Test(host_checks, a_tile_past_the_edge_is_padding) {
    cr_expect_eq(stray("load", INT64_MAX, 0), TG_OK, "%s", tg_last_error());
    cr_expect_eq(y[0], 9);
    cr_expect_eq(stray("store", 0, COLS), TG_OK, "%s", tg_last_error());
    cr_expect_eq(stray("row_range", 3, 0), TG_OK, "%s", tg_last_error());
    cr_expect_eq(y[COLS - 1], 9);
}

Test(host_checks, a_fault_fails_the_call_by_default) {
    unsetenv("TILEGYM_CPU_CHECKS");
    expect_failure(stray("element", INT64_C(1) << 40, 0), TG_ERR_RUNTIME,
                   "element reaches row 1099511627776");
}

Test(host_checks, blocks_run_once_each_and_out_of_order) {
    cr_assert_eq(stray("counting", 0, 0), TG_OK, "%s", tg_last_error());
    for (int col = 0; col < COLS; col++)
        cr_expect_geq(y[col], 1);
    cr_expect_eq(y[0], 1);
    cr_expect_lt(y[COLS - 1], COLS);
}

Test(host_checks, arguments_must_suit_the_parameters) {
    expect_failure(dispatch(TG_F32, tg_str("last_argument", "missing"), 0, 0), TG_ERR_COMPILE,
                   "kernel tile_stray has 5 parameters, but the plan passes 4");
    expect_failure(dispatch(TG_F32, tg_str("last_argument", "float"), 0, 0), TG_ERR_COMPILE,
                   "parameter 5 of kernel tile_stray is an Index, but the plan passes a float");
    expect_failure(
        dispatch(TG_I32, tg_str("last_argument", "right"), 0, 0), TG_ERR_COMPILE,
        "parameter 1 of kernel tile_stray is a View, but the plan passes a view of x, which is i32");
}
