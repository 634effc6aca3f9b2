/* A product whose last wave is shared among thread blocks, which pass their sums through the workspace. */
#include "support/must.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <tilegym/inspect.h>

extern const tg_table gpu_test_table;

enum { M = 264, N = 520, K = 4104, PERIOD = 7 };

static tg_target target;
static tg_tensor a, b, c, workspace;
static tg_call call;
static tg_plan *plan;

static tg_tensor new_matrix(tg_dtype dtype, tg_device device, int64_t rows, int64_t cols) {
    tg_tensor tensor = tg_view(NULL, dtype, device, 2, (int64_t[]){rows, cols});
    MUST(tg_alloc(&tensor));
    return tensor;
}

static double a_at(int64_t row, int64_t k) { return (double)((row + k) % PERIOD - 2); }
static double b_at(int64_t k, int64_t col) { return (double)((col + 2 * k) % PERIOD - 2); }
static double no_number(int64_t row, int64_t col) { return (void)row, (void)col, NAN; }

static void fill(const tg_tensor *matrix, double (*value)(int64_t, int64_t)) {
    int64_t cols = matrix->shape[1];
    tg_tensor host = new_matrix(matrix->dtype, TG_HOST, matrix->shape[0], cols);
    for (int64_t i = 0, count = tg_element_count(&host); i < count; i++)
        tg_set(&host, i, value(i / cols, i % cols));
    MUST(tg_copy(matrix, &host, call.stream));
    tg_free(&host);
}

static void set_up(void) {
    tg_device device = tg_default_device();
    if (device <= TG_HOST)
        cr_skip_test("%s", tg_default_device_reason());
    MUST(tg_register(&gpu_test_table));
    MUST(tg_device_target(device, &target));
    a = new_matrix(TG_BF16, device, M, K);
    b = new_matrix(TG_BF16, device, K, N);
    c = new_matrix(TG_F32, device, M, N);
    call = (tg_call){.in = {&a, &b}, .out = {&c}};
    MUST(tg_stream_create(device, &call.stream));
    MUST(tg_plan_create("matmul", &call, &plan));
    call.workspace_size = tg_plan_workspace_size(plan);
    if (target.arch != 90 || target.sm_count != 132)
        cr_skip_test("the sizes are chosen for the 132 SMs of an H100 SXM or H200");
    cr_assert_gt(call.workspace_size, 0, "these sizes no longer share a wave");
    workspace = new_matrix(TG_I64, device, 1, tg_ceil_div((int64_t)call.workspace_size, 8));
    call.workspace = workspace.data;
    fill(&a, a_at);
    fill(&b, b_at);
}

static void expect_right(void) {
    double sums[PERIOD][PERIOD] = {0};
    for (int i = 0; i < PERIOD * PERIOD; i++)
        for (int k = 0; k < K; k++)
            sums[i / PERIOD][i % PERIOD] += a_at(i / PERIOD, k) * b_at(k, i % PERIOD);
    tg_tensor host = new_matrix(TG_F32, TG_HOST, M, N);
    MUST(tg_copy(&host, &c, call.stream));
    int wrong = 0;
    for (int i = 0; i < M * N; i++)
        wrong += tg_get(&host, i) != sums[i / N % PERIOD][i % N % PERIOD];
    cr_expect_eq(wrong, 0, "%d elements are wrong", wrong);
    tg_free(&host);
}

/* The first pattern once stood for "this piece's sums are here". The others are NaNs. */
Test(shared_wave, is_right_whatever_the_workspace_held) {
    set_up();
    const uint64_t patterns[] = {0x7f9d3a65ffa6c1b9, UINT64_MAX, 0x7fc000007fc00000};
    tg_tensor litter = new_matrix(TG_I64, TG_HOST, 1, workspace.shape[1]);
    for (size_t n = 0; n < sizeof patterns / sizeof *patterns; n++) {
        for (int64_t i = 0; i < litter.shape[1]; i++)
            ((uint64_t *)litter.data)[i] = patterns[n];
        MUST(tg_copy(&workspace, &litter, call.stream));
        fill(&c, no_number);
        MUST(tg_plan_run(plan, &call));
        expect_right();
    }
    tg_free(&litter);
}

/* The other stream's SMs are released only after the product, so it must end without them. */
Test(shared_wave, ends_while_another_stream_holds_most_sms) {
    enum { ARRIVED, RELEASE, GAVE_UP, COUNTS };
    set_up();
    MUST(tg_plan_run(plan, &call)); /* loading a kernel may wait for all streams */
    fill(&c, no_number);

    int32_t seen[COUNTS] = {0}, one = 1, held = target.sm_count * 3 / 4;
    tg_tensor host = tg_view(seen, TG_I32, TG_HOST, 1, (int64_t[]){COUNTS}), counts = host;
    counts.device = c.device;
    MUST(tg_alloc(&counts));
    MUST(tg_copy(&counts, &host, call.stream));
    MUST(tg_synchronize(c.device, call.stream));
    tg_call hold = {.in = {&counts}, .out = {&counts}, .attrs = {tg_int("sms", held)}};
    MUST(tg_stream_create(c.device, &hold.stream));
    MUST(tg_dispatch("hold_sms", &hold));
    while (seen[ARRIVED] < held)
        MUST(tg_copy(&host, &counts, call.stream));

    MUST(tg_plan_run(plan, &call));
    tg_tensor release = tg_narrow(&counts, 0, RELEASE, 1),
              set = tg_view(&one, TG_I32, TG_HOST, 1, release.shape);
    MUST(tg_copy(&release, &set, call.stream));
    MUST(tg_synchronize(c.device, hold.stream));
    MUST(tg_copy(&host, &counts, call.stream));
    cr_expect_eq(seen[GAVE_UP], 0, "the product waited for the other stream's SMs");
    expect_right();
}
