/* The tuner on a real GPU, where it also compares every configuration of a product with the default one. */
#include "support/must.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <tilegym/op.h>
#include <tilegym/tune.h>

static void set_up(void) {
    setenv("TILEGYM_TUNING_FILE", "none", 1);
    if (tg_default_device() == TG_HOST)
        cr_skip_test("%s", tg_default_device_reason());
}

TestSuite(tuner, .init = set_up, .timeout = 300);

static tg_tensor filled(tg_device device, tg_dtype dtype, int64_t rows, int64_t cols, double value) {
    tg_tensor host = tg_view(NULL, dtype, TG_HOST, 2, (int64_t[]){rows, cols}), made = host;
    made.device = device;
    MUST(tg_alloc(&host));
    MUST(tg_alloc(&made));
    for (int64_t i = 0; i < rows * cols; i++)
        tg_set(&host, i, value);
    MUST(tg_copy(&made, &host, NULL));
    MUST(tg_synchronize(device, NULL));
    tg_free(&host);
    return made;
}

static void expect_no_fault(const tg_tuning_trial *trial, void *count) {
    cr_expect_null(trial->fault, "%s: %s", trial->config, trial->fault);
    ++*(int *)count;
}

Test(tuner, every_configuration_of_a_product_gives_the_same_answer) {
    static const int64_t shapes[][3] = {{264, 520, 4104}, {1288, 1288, 4104}, {2184, 4360, 1544}};
    tg_device device = tg_default_device();
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        int64_t m = shapes[i][0], n = shapes[i][1], k = shapes[i][2];
        tg_tensor a = filled(device, TG_BF16, m, k, 0), b = filled(device, TG_BF16, k, n, 0),
                  c = filled(device, TG_BF16, m, n, 0);
        int trials = 0;
        MUST(tg_tune("matmul", &(tg_call){.in = {&a, &b}, .out = {&c}},
                     &(tg_tuning_options){.seconds = 90, .visit = expect_no_fault, .context = &trials}));
        cr_expect_gt(trials, 1);
        tg_free(&a), tg_free(&b), tg_free(&c);
    }
}

Test(tuner, a_first_call_that_tunes_gives_the_right_answer) {
    enum { M = 264, N = 520, K = 4104 };
    setenv("TILEGYM_TUNE", "1", 1);
    tg_device device = tg_default_device();
    tg_tensor a = filled(device, TG_BF16, M, K, 1), b = filled(device, TG_BF16, K, N, 2),
              c = filled(device, TG_F32, M, N, 0), result = filled(TG_HOST, TG_F32, M, N, 0);
    MUST(tg_dispatch("matmul", &(tg_call){.in = {&a, &b}, .out = {&c}}));
    MUST(tg_copy(&result, &c, NULL));
    MUST(tg_synchronize(device, NULL));
    for (int i = 0; i < M * N; i++)
        cr_assert_eq(tg_get(&result, i), 2 * K, "element %d", i);
    tg_free(&a), tg_free(&b), tg_free(&c), tg_free(&result);
}
