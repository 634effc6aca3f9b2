/* Tests for an op, in Criterion. Link the harness library too.
 *
 *     #include <tilegym/test.h>
 *
 *     TG_TEST_OP(softmax);
 *
 *     Test(softmax, equal_inputs_share_equally) {
 *         TG_EXPECT("softmax N=4", .in = {TG_VALUES(7)}, .out = {TG_VALUES(0.25)});
 *     }
 *
 * An op outside the library comes from TILEGYM_PLUGINS, or from tg_register in its TestSuite's `.init`. */
#ifndef TILEGYM_TEST_H
#define TILEGYM_TEST_H

#include <criterion/criterion.h>
#include <tilegym/expect.h>

/* The generated tests: every backend, type and layout against the reference. `host` runs the CPU backends,
 * and the GPU backends' plans on the CPU. `gpu` runs the others, and is skipped without a GPU. `compile`
 * builds their kernels for sm_80 and sm_90a. */
#define TG_TEST_OP(op)                                                                                       \
    Test(op, host) { TG_REPORT(tg_test_op(#op, TG_TEST_HOST)); }                                             \
    Test(op, gpu) { TG_REPORT(tg_test_op(#op, TG_TEST_GPU)); }                                               \
    Test(op, compile) { TG_REPORT(tg_test_op(#op, TG_TEST_COMPILE)); }                                       \
    _Static_assert(1, "takes the semicolon")

/* A known answer, on every backend that can run here. The arguments are those of a tg_known_answer. */
#define TG_EXPECT(...) TG_REPORT(tg_test_known_answer(&(tg_known_answer){.line = __VA_ARGS__}))

#define TG_REPORT(outcome)                                                                                   \
    do {                                                                                                     \
        tg_test_outcome tg_outcome = (outcome);                                                              \
        if (tg_outcome == TG_TEST_SKIPPED)                                                                   \
            cr_skip_test("%s", tg_last_error());                                                             \
        cr_expect(tg_outcome == TG_TEST_PASSED, "%s", tg_last_error());                                      \
    } while (0)

#endif
