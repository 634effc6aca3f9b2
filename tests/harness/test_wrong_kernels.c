/* Each wrong kernel must fail its op's generated tests, and for its own reason. */
#include "support/program.h"
#include <stdio.h>
#include <stdlib.h>
#include <tilegym/expect.h>

static void use_plugin(void) {
    setenv("TILEGYM_PLUGINS", beside_program("../lib/libwrong_kernels.so"), 1);
    unsetenv("TILEGYM_BACKEND");
    unsetenv("TILEGYM_TEST_ALL");
}

static void need_gpu(void) {
    if (tg_default_device() == TG_HOST)
        cr_skip_test("%s", tg_default_device_reason());
}

static const program_result *check(const char *what, const char *backends) {
    return run_program("tilegym check %s --backend %s --jobs 1", what, backends);
}

static void expect_caught(const char *what, const char *backend, const char *reason) {
    const program_result *result = check(what, backend);
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, "FAILED");
    EXPECT_OUTPUT(result, reason);
}

TestSuite(caught, .init = use_plugin);
#define CAUGHT(op, backend, reason)                                                                          \
    Test(caught, backend) { expect_caught(#op, #backend, reason); }
#define CAUGHT_ON_GPU(op, backend, reason)                                                                   \
    Test(caught, backend) {                                                                                  \
        need_gpu();                                                                                          \
        expect_caught(#op, #backend, reason);                                                                \
    }

// clang-format off
CAUGHT(add, writes_nothing, "the output was never written")
CAUGHT(add, writes_zeros, "every wrong element is zero")
CAUGHT(add, skips_last_tile, "an edge tile was never written")
CAUGHT(add, one_wrong_element, "1 of 70001 elements are wrong")
CAUGHT(add, one_nan, "y[5432] is nan")
CAUGHT(add, needs_positive_inputs, "elements are wrong")
CAUGHT(add, reads_its_output, "output y")
CAUGHT(add, swallows_nan, "a.data=nan")
CAUGHT(add, rounds_toward_zero, "the errors are small")
CAUGHT(add, ignores_a_stride, "layout=strided")
CAUGHT(add, shares_a_stride, "b.layout=padded")
CAUGHT(add, merges_gapped_axes, "layout=gapped")
CAUGHT(add, drops_a_strides_sign, "layout=reversed")
CAUGHT(add, has_32_bit_strides, "layout=far")
CAUGHT(add, checks_one_alignment, "b.layout=misaligned")
CAUGHT(add, breaks_in_place, "y.in_place=b")
CAUGHT(add, reads_past_the_end, "a was accessed 1 element past the end")
CAUGHT(add, writes_past_the_end, "y: was written 1 element past the end")
CAUGHT(add, writes_before_the_start, "y: was written 1 element before the start")
CAUGHT(add, writes_between_rows, "in a gap that the strides skip")
CAUGHT(add, edits_its_input, "input b: was changed at element 0")
CAUGHT(add, trusts_its_workspace, "y[0]")
CAUGHT(add, clears_its_workspace_late, "the workspace's old contents")
CAUGHT(add, overruns_its_workspace, "the workspace was accessed 1 element past the end")
CAUGHT(add, returns_previous_answer, "y[0]")
CAUGHT(add, varies_between_runs, "the bits differ from run to run")
CAUGHT(add, exits_quietly, "ended its process with status 0")
CAUGHT(add, declines_everything, "the backend ran no case")
CAUGHT(add, indexes_out_of_bounds, "element reaches column 1 of b, which has 1")
CAUGHT(softmax, zeros_when_wide, "every wrong element is zero")
CAUGHT(softmax, subtracts_no_maximum, "x.data=")
CAUGHT(softmax, finite_minus_infinity, "x.data=lowest")
CAUGHT(softmax, nan_for_a_masked_row, "x.data=masked")
CAUGHT(softmax, sums_its_padding, "a term too many")
CAUGHT(rms_norm, drops_a_small_eps, "output ")
CAUGHT(rms_norm, forgets_an_output, "output rstd")
CAUGHT(rms_norm, ignores_an_attribute, "weight_shift=1")
CAUGHT(rms_norm, stops_at_65535_rows, "y[65535, 0, 0, 0] was not written")
CAUGHT(matmul, sums_in_16_bits, "the errors are small")
CAUGHT(matmul, uses_tf32, "the errors are small")
CAUGHT(matmul, transposes, "the output is transposed")
CAUGHT(matmul, wrong_corner_tile, "an edge tile; check its mask")
CAUGHT(matmul, skips_an_empty_sum, "K=0")
CAUGHT(keep, goes_through_32_bits, "keep dtype=i64")
CAUGHT(keep, goes_through_a_float, "keep dtype=i32")
CAUGHT(keep, drops_the_sign, "expected -")
CAUGHT(add_rows, ignores_deterministic, "deterministic=1 --backend ignores_deterministic\n    one run was right")
CAUGHT_ON_GPU(add, gpu_reads_past_the_end, "is nan")
CAUGHT_ON_GPU(add, gpu_writes_past_the_end, "y: was written 1 element past the end")
CAUGHT_ON_GPU(add, gpu_other_stream, "output y")
// clang-format on

/* The op's author listed one small case, of whole tiles and with no mask. */
static void expect_attention_caught(const char *op, const char *in_case, const char *reason) {
    const program_result *result = check(op, "cpu");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, in_case);
    EXPECT_OUTPUT(result, reason);
}
#define ATTENTION_CAUGHT(op, in_case, reason)                                                                \
    Test(caught_in_attention, op) { expect_attention_caught(#op, in_case, reason); }

TestSuite(caught_in_attention, .init = use_plugin);
// clang-format off
ATTENTION_CAUGHT(drops_a_lone_key, "Sk=129 ", "elements are wrong")
ATTENTION_CAUGHT(mask_off_by_one, "causal=1 --backend cpu", "causal=1 --backend cuda --on-cpu sm_90a")
ATTENTION_CAUGHT(sums_rounded_each_tile, "Sk=32001 ", "--on-cpu sm_90a")
ATTENTION_CAUGHT(totals_rounded_each_tile, "Sk=32001 ", "--on-cpu sm_90a")
ATTENTION_CAUGHT(slightly_large, "Sk=64 ", "no element is wrong, but the rms error is")
// clang-format on

Test(caught_in_attention, a_mask_that_is_wrong_only_in_the_gpus_tiles) {
    const program_result *result = check("takes_tiles_for_square", "cpu");
    EXPECT_STATUS(result, 1);
    cr_expect_null(strstr(result->output, "--backend cpu"), "%s", result->output);
    char command[256];
    const char *failure = strstr(result->output, "FAILED: ");
    cr_assert(failure && sscanf(failure, "FAILED: %255[^\n]", command) == 1, "%s", result->output);
    cr_expect(strstr(command, "--backend cuda --on-cpu sm_90a"), "%s", command);
    EXPECT_OUTPUT(run_program("%s", command), "0 passed, 1 failed");
}

/* Few sizes show this fault, so it must not take luck to draw them. */
Test(caught_in_attention, whatever_the_seed) { EXPECT_STATUS(check("mask_off_by_one --seed 1", "cpu"), 1); }

Test(caught_in_attention, by_the_criterion_tests_too) {
    cr_assert_not_null(freopen("/dev/null", "w", stderr));
    unsetenv("TILEGYM_TEST_GPU_TILES");
    cr_expect_eq(tg_test_op("takes_tiles_for_square", TG_TEST_HOST), TG_TEST_FAILED);
    setenv("TILEGYM_TEST_GPU_TILES", "0", 1); /* only those show its fault */
    cr_expect_eq(tg_test_op("takes_tiles_for_square", TG_TEST_HOST), TG_TEST_PASSED);
}

Test(caught, a_hang) { expect_caught("add dtype=f32 shape=8 --timeout 1", "hangs", "did not finish in 1 s"); }

Test(caught, a_spill) {
    setenv("TILEGYM_DEVICE", "cpu", 1);
    if (!strstr(check("add", "gpu_right_add")->output, "kernels compiled"))
        cr_skip_test("there is no compiler for GPU kernels");
    expect_caught("add", "gpu_spills", "add_vectors spills");
}

/* On a GPU if there is one, and else by the compile alone. */
Test(caught, tiles_too_large_for_shared_memory) {
    expect_caught("add dtype=f32 shape=8", "gpu_lacks_shared_memory", "choose smaller tiles");
}

Test(caught, by_the_criterion_tests_too) {
    setenv("TILEGYM_BACKEND", "one_wrong_element", 1);
    cr_assert_not_null(freopen("/dev/null", "w", stderr));
    cr_expect_eq(tg_test_op("add", TG_TEST_HOST), TG_TEST_FAILED);
    cr_expect_eq(tg_test_op("add", TG_TEST_GPU), TG_TEST_SKIPPED);
}

TestSuite(trusted, .init = use_plugin);

Test(trusted, the_same_code_without_a_fault_passes) {
    EXPECT_STATUS(check("add", "right_add"), 0);
    EXPECT_STATUS(check("softmax", "right_softmax"), 0);
    EXPECT_STATUS(check("rms_norm", "right_rms_norm"), 0);
    EXPECT_STATUS(check("matmul", "right_matmul,right_with_truncation"), 0);
    EXPECT_STATUS(check("keep", "right_keep"), 0);
    EXPECT_STATUS(check("pick", "right_pick"), 0);
    EXPECT_STATUS(check("add_rows", "steady_when_asked"), 0);
}

Test(trusted, attention_without_a_fault_passes_in_either_shape) {
    const program_result *result =
        check("right_attention", tg_default_device() == TG_HOST ? "cpu" : "cpu,cuda");
    EXPECT_STATUS(result, 0);
    EXPECT_OUTPUT(result, "cuda on cpu");
    EXPECT_OUTPUT(result, " 0 skipped");
}

Test(trusted, and_on_a_gpu) {
    need_gpu();
    EXPECT_STATUS(check("add", "gpu_right_add"), 0);
}

/* Few answers from long sums are the likeliest to be small by chance. */
Test(trusted, right_kernels_pass_100_seeds) {
    char seeds[512] = "0";
    for (int seed = 1; seed < 100; seed++)
        snprintf(seeds + strlen(seeds), sizeof seeds - strlen(seeds), ",%d", seed);
    const char *problems[] = {"add shape=1,3x70", "softmax batch=2 N=3,700 data=normal,wide",
                              "rms_norm batch=1 N=3,700 weight=1 rstd=1",
                              "matmul M=1 N=1,33 K=520 c.dtype=f32 data=normal,offset"};
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        EXPECT_STATUS(run_program("tilegym check %s seed=%s --jobs 2 --backend cpu%s%s", problems[i], seeds,
                                  strstr(problems[i], "matmul") ? ",right_with_truncation" : "",
                                  tg_default_device() == TG_HOST ? "" : ",cuda"),
                      0);
}

Test(library, a_seeded_random_run_passes) {
    const char *all = getenv("TILEGYM_TEST_ALL");
    if (!all || strcmp(all, "1") != 0)
        cr_skip_test("only with --all");
    EXPECT_STATUS(run_program("tilegym check --random 40 --seed 1 --backend cpu"), 0);
}

TestSuite(explained, .init = use_plugin);

Test(explained, a_failure_has_its_line_values_and_map) {
    const program_result *result = check("matmul dtype=f32 M=70 N=40 K=8 seed=3", "wrong_corner_tile");
    EXPECT_OUTPUT(
        result, "FAILED: tilegym check matmul dtype=f32 M=70 K=8 N=40 seed=3 --backend wrong_corner_tile\n");
    EXPECT_OUTPUT(result, "output c: 48 of 2800 elements are wrong (seed 3)");
    EXPECT_OUTPUT(result, ", expected ");
    EXPECT_OUTPUT(result, "56 ........................................\n");
    EXPECT_OUTPUT(result, "64 ................................XXXXXXXX\n");
}

Test(explained, a_sampled_check_sees_the_corner_and_any_poison) {
    expect_caught("matmul dtype=f32 M=1032 N=1032 K=16", "wrong_corner_tile", "sampled elements are wrong");
    expect_caught("add dtype=f32 shape=6000001", "skips_last_tile", "1 of 6000001 elements");
}

Test(explained, the_check_goes_on_after_a_crash) {
    const program_result *result = check("add dtype=f32 shape=6,7,8,9", "aborts_on_seven");
    EXPECT_OUTPUT(result, "shape=7 --backend aborts_on_seven\n    crashed (Aborted)");
    EXPECT_OUTPUT(result, "3 passed, 1 failed");
}

Test(explained, and_after_an_illegal_address) {
    need_gpu();
    const program_result *result = check("add dtype=f32 shape=6,7,8,9", "gpu_illegal_address");
    EXPECT_OUTPUT(result, "shape=7 --backend gpu_illegal_address\n");
    EXPECT_OUTPUT(result, "illegal");
    EXPECT_OUTPUT(result, "3 passed, 1 failed");
}

Test(explained, a_random_failure_is_shrunk) {
    const program_result *result = check("add --random 60 --seed 2", "ignores_a_stride");
    EXPECT_STATUS(result, 1);
    const char *line = strstr(result->output, "shrunk to: ");
    cr_assert_not_null(line, "%s", result->output);
    cr_expect(strstr(line, " shape=2 a.layout=strided --backend"), "%s", line);
}

Test(explained, and_so_is_a_crash) {
    const program_result *result = check("add --random 60 --seed 2", "exits_quietly");
    const char *line = strstr(result->output, "shrunk to: ");
    cr_assert_not_null(line, "%s", result->output);
    cr_expect(!strstr(line, "shape=") && !strstr(line, "layout="), "%s", line);
}
