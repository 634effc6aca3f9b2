/* print and assert_that. */
#include "table.h"
#include <criterion/redirect.h>
#include <string.h>

static void set_up(void) {
    register_test_ops();
    cr_redirect_stdout();
}

TestSuite(tile_debug, .init = set_up);

static tg_status run_on_cpu(double limit) {
    float x[2][3] = {{1, 2.5f, 3}, {4, 5, -6}}, y[2][3];
    tg_tensor in = tg_view(x, TG_F32, TG_HOST, 2, (int64_t[]){2, 3}), out = in;
    out.data = y;
    return tg_dispatch(
        "tile_debug",
        &(tg_call){.in = {&in}, .out = {&out}, .attrs = {tg_float("limit", limit)}, .backend = "cpu"});
}

Test(tile_debug, print_shows_tiles_and_scalars) {
    cr_assert_eq(run_on_cpu(6), TG_OK, "%s", tg_last_error());
    cr_expect_stdout_eq_str("x, block 0, slice 0:\n 1 2.5 3 0\n 4 5 -6 0\n"
                            "small, block 0, slice 0:\n 1\n 0\n"
                            "columns, block 0, slice 0: 3\n");
}

static void expect_failure(double limit, const char *words) {
    cr_expect_eq(run_on_cpu(limit), TG_ERR_RUNTIME);
    cr_expect(strstr(tg_last_error(), words), "no \"%s\" in: %s", words, tg_last_error());
}

Test(tile_debug, a_failed_assertion_names_its_line) {
    expect_failure(5, "debug_tile.cc:11: in block 0, slice 0 of kernel tile_debug, an assertion fails at "
                      "element (1, 1): x is below the limit");
    expect_failure(0, "debug_tile.cc:10: in block 0, slice 0 of kernel tile_debug, an assertion fails: the "
                      "limit is positive");
}

Test(tile_debug, an_assertion_that_holds_changes_nothing) {
    TG_EXPECT("tile_debug", .in = {TG_VALUES(7)}, .out = {TG_VALUES(7)});
}

Test(tile_debug, compile) { TG_REPORT(tg_test_op("tile_debug", TG_TEST_COMPILE)); }
