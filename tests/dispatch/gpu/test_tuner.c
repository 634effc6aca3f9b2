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

typedef struct product {
    int64_t m, n, k;
    bool trans_b;
    const char *activation; /* with a bias, unless NULL */
    tg_dtype result;
} product;

/* Together they are offered nearly every tile and cluster, with ragged edges. The last is offered jobs of one
 * step, which fill a cluster's queue. */
static const product PRODUCTS[] = {
    {264, 520, 4104, false, NULL, TG_BF16},   {1288, 1288, 4104, false, NULL, TG_BF16},
    {2184, 4360, 1544, false, NULL, TG_BF16}, {2184, 4360, 1536, true, "silu", TG_BF16},
    {1353, 2088, 1024, true, "relu", TG_F32}, {329, 3080, 2048, true, NULL, TG_BF16},
    {137, 1544, 1032, true, "gelu", TG_BF16}, {1969, 6144, 4096, true, NULL, TG_BF16},
};

Test(tuner, every_configuration_of_a_product_gives_the_same_answer) {
    tg_device device = tg_default_device();
    for (const product *p = PRODUCTS; p < PRODUCTS + sizeof PRODUCTS / sizeof *PRODUCTS; p++) {
        tg_tensor a = filled(device, TG_BF16, p->m, p->k, 0), c = filled(device, p->result, p->m, p->n, 0);
        tg_tensor b = filled(device, TG_BF16, p->trans_b ? p->n : p->k, p->trans_b ? p->k : p->n, 0);
        tg_tensor bias = tg_view(b.data, TG_BF16, device, 1, &p->n); /* the tuner makes its own data */
        tg_call call = {.in = {&a, &b, p->activation ? &bias : NULL},
                        .out = {&c},
                        .attrs = {tg_bool("trans_b", p->trans_b),
                                  tg_str("activation", p->activation ? p->activation : "none")}};
        int trials = 0;
        MUST(tg_tune("matmul", &call,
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
