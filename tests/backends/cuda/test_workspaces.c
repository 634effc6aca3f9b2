/* Which streams keep a workspace. */
#include "fake_driver.h"
#include "gpu/gpu.h"
#include "support/must.h"

enum { MEGABYTE = 1 << 20, STREAMS = 64 };

static char streams[2000];

static void *use(int stream, size_t bytes) {
    tgi_workspace *loan;
    void *data;
    MUST(tgi_workspace_borrow(TG_CUDA(0), streams + stream, bytes, &loan, &data));
    tgi_workspace_return(loan);
    return data;
}

static void use_each(size_t bytes) {
    for (int stream = 0; stream < STREAMS; stream++)
        use(stream, bytes);
}

Test(workspaces, streams_that_come_back_keep_theirs) {
    use_each(MEGABYTE);
    use_each(MEGABYTE);
    fake_driver before = driver;
    use_each(MEGABYTE);
    cr_expect(driver.allocations == before.allocations && driver.frees == before.frees);
    cr_expect_neq(use(0, MEGABYTE), use(1, MEGABYTE));
}

Test(workspaces, so_do_those_that_were_warmed_up) {
    for (int stream = 0; stream < STREAMS; stream++)
        MUST(tgi_workspace_reserve(TG_CUDA(0), streams + stream, MEGABYTE));
    use_each(MEGABYTE);
    cr_expect(driver.allocations == STREAMS && driver.frees == 0);
}

Test(workspaces, streams_that_never_come_back_hold_sixteen) {
    for (int stream = 0; stream < 2000; stream++)
        cr_assert_eq(use(stream, MEGABYTE), use(stream, MEGABYTE));
    cr_expect_eq(driver.allocations - driver.frees, 16);
}

Test(workspaces, together_they_take_an_eighth_of_the_memory) {
    for (int round = 0; round < 3; round++)
        use_each((size_t)300 * MEGABYTE);
    cr_expect(driver.allocated <= driver.memory / 8 && driver.allocated > driver.memory / 10);
}

Test(workspaces, idle_ones_give_way_when_memory_is_short) {
    use_each(MEGABYTE);
    driver.taken_by_others = driver.memory - driver.allocated;
    use(STREAMS, (size_t)10 * MEGABYTE);

    tgi_workspace *loan;
    void *data;
    cr_expect_eq(tgi_workspace_borrow(TG_CUDA(0), streams, (size_t)100 * MEGABYTE, &loan, &data),
                 TG_ERR_OUT_OF_MEMORY);
    cr_expect_not_null(use(0, MEGABYTE));
}

Test(workspaces, one_on_loan_is_never_taken) {
    tgi_workspace *loan;
    void *data;
    MUST(tgi_workspace_borrow(TG_CUDA(0), streams + STREAMS, MEGABYTE, &loan, &data));
    use_each(MEGABYTE);
    tgi_workspace_return(loan);
    cr_expect_eq(use(STREAMS, MEGABYTE), data);
}

Test(workspaces, a_growing_one_seldom_moves) {
    for (size_t rows = 1; rows <= 2048; rows++)
        use(0, rows * 16384);
    cr_expect(driver.allocations <= 12 && driver.allocations == driver.frees + 1);
}
