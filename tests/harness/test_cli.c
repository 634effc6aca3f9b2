#include "support/program.h"
#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>

static void use_host(void) {
    setenv("TILEGYM_DEVICE", "cpu", 1);
    unsetenv("TILEGYM_BACKEND");
}

TestSuite(cli, .init = use_host);

static const cJSON *entry(const cJSON *object, const char *list, int index, const char *key) {
    return cJSON_GetObjectItem(cJSON_GetArrayItem(cJSON_GetObjectItem(object, list), index), key);
}

Test(cli, ops_lists_schemas) {
    EXPECT_OUTPUT(run_program("tilegym ops"),
                  "rms_norm(x[..., N], weight[N]?, bias[N]?) -> y[..., N], rstd[...]?; eps=1e-06");
    EXPECT_OUTPUT(run_program("tilegym ops add --markdown"),
                  "| `y` | `[...]` | as `a` | output; may overwrite `a` or `b` |");
    cJSON *root = cJSON_Parse(run_program("tilegym ops rms_norm --json")->output);
    const cJSON *op = cJSON_GetArrayItem(cJSON_GetObjectItem(root, "ops"), 0);
    cr_assert_not_null(op);
    cr_expect_str_eq(cJSON_GetStringValue(entry(op, "inputs", 1, "name")), "weight");
    cr_expect(cJSON_IsTrue(entry(op, "inputs", 1, "optional")));
    cr_expect_eq(cJSON_GetNumberValue(entry(op, "attrs", 0, "default")), 1e-6);
    cJSON_Delete(root);
}

Test(cli, explain_names_the_backend_and_its_launches) {
    const program_result *result = run_program("tilegym explain softmax batch=4 N=100");
    EXPECT_STATUS(result, 0);
    EXPECT_OUTPUT(result, "x: f32 [4, 100], strides [100, 1]");
    EXPECT_OUTPUT(result, "softmax<");
    EXPECT_OUTPUT(result, "cpu would run it.");
    EXPECT_STATUS(run_program("tilegym explain softmax N=100 --backend cuda"), 1);
}

Test(cli, explain_plans_for_a_described_gpu) {
    const char *problem = "tilegym explain fmha_decode dtype=bf16 B=1 Hq=8 Hkv=8 Sq=1 Sk=512 D=64 Dv=64";
    EXPECT_OUTPUT(run_program("%s --arch sm_90a", problem), "hopper would run it.");
    const program_result *result = run_program("%s --arch sm_80", problem);
    EXPECT_OUTPUT(result, "hopper: declines: ");
    EXPECT_OUTPUT(result, "cuda would run it.");
}

Test(cli, check_runs_a_problem_in_every_type) {
    const program_result *result =
        run_program("tilegym check softmax batch=3 N=5,70 --backend cpu,reference");
    EXPECT_STATUS(result, 0);
    EXPECT_OUTPUT(result, "12 passed, 0 failed");
}

Test(cli, check_draws_the_same_problems_until_the_seed_changes) {
    static char first[sizeof(program_result)];
    const char *command = "tilegym check add --backend cpu --verbose --jobs 1";
    snprintf(first, sizeof first, "%s", run_program("%s", command)->output);
    cr_expect(strstr(first, " seed="), "no random problem in:\n%s", first);
    cr_expect(strstr(first, "1025 --backend cpu"), "no edge of the tile in:\n%s", first);
    cr_expect_str_eq(run_program("%s", command)->output, first);
    cr_expect_str_neq(run_program("%s --seed 1", command)->output, first);
}

Test(cli, margins_name_the_closest_case_of_each_bound) {
    const program_result *result =
        run_program("tilegym check softmax dtype=f32 batch=9 N=700 --backend cpu --margins");
    EXPECT_OUTPUT(result, "\n    worst 0.");
    EXPECT_OUTPUT(result, "\n    rms   0.");
    EXPECT_OUTPUT(result, "  tilegym check softmax dtype=f32 batch=9 N=700 --backend cpu\n");
}

Test(cli, the_cpu_runs_a_gpus_plan_of_tile_kernels_and_no_other) {
    const char *problem = "tilegym check matmul dtype=bf16 M=72 N=72 K=72 --on-cpu sm_90a";
    EXPECT_OUTPUT(run_program("%s --backend cuda", problem), "cuda on cpu 1 passed");
    const program_result *result = run_program("tilegym check fmha_decode dtype=bf16 B=1 Hq=1 Hkv=1 Sq=1 "
                                               "Sk=9 D=64 Dv=64 --on-cpu sm_90a --backend hopper");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, "is no tile kernel");
}

Test(cli, without_a_compiler_that_is_a_skip) {
    setenv("CXX", "there-is-no-such-compiler", 1);
    setenv("TILEGYM_CACHE_DIR", beside_program("no-such-cache"), 1);
    const program_result *result =
        run_program("tilegym check softmax dtype=f32 N=700 --backend cuda --on-cpu sm_80");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, "1 skipped");
    EXPECT_OUTPUT(result, "there is no C++ compiler");
}

Test(cli, a_check_that_only_skips_does_not_pass) {
    const program_result *result = run_program("tilegym check add dtype=f32 shape=8 --backend cuda");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, "skipped");
}

Test(cli, hopper_may_lack_an_op_beside_cuda) {
    EXPECT_STATUS(
        run_program("tilegym check matmul dtype=bf16 M=8 N=8 K=8 --backend hopper,cuda --on-cpu sm_90a"), 0);
}

Test(cli, a_named_backend_that_lacks_the_op_fails) {
    const program_result *result = run_program("tilegym check softmax N=8 --backend cpu,hopper");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, "hopper has none of these ops");
}

Test(cli, each_kernel_reaches_both_of_adds) {
    const program_result *result = run_program("tilegym check add --backend cpu --each-kernel --verbose");
    EXPECT_STATUS(result, 0);
    EXPECT_OUTPUT(result, "passed: tilegym check add dtype=f32 shape=4104 ");
    EXPECT_OUTPUT(result, "b.shape=33x1");
}

Test(cli, bad_usage_is_status_2) {
    static const char *const bad[][2] = {
        {"chek", "no command \"chek\""},
        {"ops sofmax", "softmax"},
        {"ops --json --markdown", "one format"},
        {"check --frobnicate", "frobnicate"},
        {"check add --backend cdua", "cuda"},
        {"check --random many", "--random: expected a whole number"},
        {"check add shape=3 --random 5", "do not go with a problem line"},
        {"check matmul M=3", "give K="},
        {"check add --on-cpu volta", "volta"},
        {"explain", "op's name"},
        {"explain softmax N=3 --arch volta", "volta"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        const program_result *result = run_program("tilegym %s", bad[i][0]);
        EXPECT_STATUS(result, 2);
        EXPECT_OUTPUT(result, bad[i][1]);
    }
}

Test(cli, check_passes_an_empty_problem_that_was_asked_for) {
    EXPECT_STATUS(run_program("tilegym check softmax N=0"), 0);
}
