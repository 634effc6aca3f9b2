/* What tilegym_bench does with the backends of plugin/probes.c. No test here depends on a speed. */
#include "harness/results/results.h"
#include "programs.h"

#include <cJSON.h>
#include <signal.h>
#include <stdlib.h>

static tgh_results results;

static void finish(void) {
    tgh_results_free(&results);
    leave_scratch();
}

TestSuite(bench, .init = enter_scratch, .fini = finish);

#define BENCH(...) RUN("tilegym_bench", "--benchmark_min_time=0.001", "--benchmark_out=r.json", __VA_ARGS__)

static void read_results(void) {
    cr_assert_eq(tgh_results_read("r.json", &results), TG_OK, "%s", tg_last_error());
}

static const tgh_result *entry(const char *problem, const char *backend) {
    const tgh_result *found =
        tgh_results_find(&results, &(tgh_result){.op = "probe", .problem = problem}, backend);
    cr_assert(found, "there is no %s/%s", problem, backend);
    return found;
}

static double number(const cJSON *object, const char *key) {
    return cJSON_GetNumberValue(cJSON_GetObjectItem(object, key));
}

Test(bench, the_figures_of_an_entry_agree) {
    outcome result = BENCH("--problem", "matmul M=8 N=16 K=32", "--benchmark_repetitions=2",
                           "--benchmark_context=note=hi", "--benchmark_time_unit=ns");
    cr_assert_eq(result.status, 0, "%s", result.err);
    cr_expect_str_empty(result.err);
    read_results();
    cr_assert_eq(results.count, 1);
    cr_expect(results.complete && results.bandwidth > 0 && results.at->ceiling.flops > 0);
    cr_expect_str_eq(results.at->backend, "cpu");
    cr_expect_eq(results.at->flops, 2 * 8 * 16 * 32);
    cr_expect_eq(results.at->bytes, 4 * (8 * 32 + 32 * 16 + 8 * 16));
    cr_expect_geq(results.at->sample_count, 10);
    EXPECT_IN(text_of("r.json"), "/cpu_median\"");
    EXPECT_IN(text_of("r.json"), "\"note\":\t\"hi\"");

    const cJSON *first = cJSON_GetObjectItem(results.document, "benchmarks")->child;
    cr_expect(results.at->samples[0] <= number(first, "real_time") / 1e9 &&
              number(first, "real_time") / 1e9 <= results.at->samples[results.at->sample_count - 1]);
    cr_expect_float_eq(number(first, "flops_per_second") * number(first, "real_time") / 1e9,
                       results.at->flops, 1e-3);
}

Test(bench, only_right_results_are_timed) {
    outcome result = BENCH("--problem", "probe N=64,128");
    cr_expect_eq(result.status, 1);
    read_results();
    cr_expect_eq(entry("probe dtype=f32 N=64", "cpu")->kind, TGH_RESULT_TIMED);
    cr_expect_str_eq(entry("probe dtype=f32 N=64", "fussy")->baseline, "cpu");
    cr_expect_eq(entry("probe dtype=f32 N=128", "fussy")->kind, TGH_RESULT_DECLINED);
    EXPECT_IN(entry("probe dtype=f32 N=128", "fussy")->reason, "it takes only N = 64");
    EXPECT_IN(entry("probe dtype=f32 N=64", "wrong")->reason, "before timing");
    EXPECT_IN(entry("probe dtype=f32 N=64", "tiring")->reason, "after timing");
    EXPECT_NOT_IN(result.out, "reference");
}

Test(bench, flags_an_impossible_rate) {
    EXPECT_IN(BENCH("--problem", "probe N=64 boast=1", "--backend", "cpu").out, "ABOVE THE HARDWARE'S RATE");
    read_results();
    cr_expect(results.at->above_hardware);
}

Test(bench, a_named_backend_that_runs_nothing_fails) {
    outcome result = BENCH("--problem", "probe N=8", "--backend", "fussy");
    cr_expect_eq(result.status, 1);
    EXPECT_IN(result.err, "fussy takes none of the problems");
}

static void expect_first_problem_kept(const char *second_problem, int signal_number) {
    outcome result = BENCH("--problem", "probe N=8", "--problem", second_problem, "--problem", "probe N=32",
                           "--backend", "cpu");
    cr_expect_eq(result.status, 128 + signal_number);
    read_results();
    cr_expect(!results.complete && results.count < 3);
    cr_expect_eq(entry("probe dtype=f32 N=8", "cpu")->kind, TGH_RESULT_TIMED);
}

Test(bench, an_interrupted_run_keeps_what_it_finished) {
    expect_first_problem_kept("probe N=16 signal=2", SIGINT);
}
Test(bench, a_killed_run_keeps_what_it_finished) {
    expect_first_problem_kept("probe N=16 signal=9", SIGKILL);
}

Test(bench, progress_goes_to_a_terminal_and_json_to_a_pipe) {
    outcome result =
        run_words((const char *const[]){"tilegym_bench", "--problem=probe N=8", "--backend=cpu",
                                        "--benchmark_min_time=0.001s", "--benchmark_format=json", NULL},
                  true);
    EXPECT_IN(result.err, "[1/1] probe dtype=f32 N=8");
    cr_expect_eq(tgh_results_parse("stdout", result.out, strlen(result.out), &results), TG_OK, "%s",
                 tg_last_error());
}

Test(bench, variables_give_defaults_and_notes_hide_nothing) {
    setenv("BENCHMARK_OUT", "r.json", 1);
    setenv("BENCHMARK_MIN_TIME", "0.001", 1);
    setenv("BENCHMARK_LIST_TESTS", "true", 1);
    cr_expect_str_eq(RUN("tilegym_bench", "--problem=probe N=8", "--backend=cpu").out,
                     "probe dtype=f32 N=8/cpu\n");
    outcome result =
        RUN("tilegym_bench", "--problem=probe N=8", "--backend=cpu", "--benchmark_list_tests=false",
            "--benchmark_context=tilegym_format=7,device=mine,Complete=yes");
    EXPECT_IN(result.err, "the note \"device\" is left out");
    read_results();
    cr_expect(results.complete && results.count == 1);
    cr_expect_str_eq(results.device, "cpu");
}

Test(bench, lists_a_plugins_problems_that_suit_the_cpu) {
    cr_expect_str_eq(BENCH("--benchmark_list_tests", "--benchmark_filter=^probe.*/cpu$").out,
                     "probe dtype=f32 N=64/cpu\nprobe dtype=f32 N=128/cpu\n");
    cr_expect_str_eq(BENCH("--benchmark_list_tests", "--backend=fussy", "--brief").out,
                     "probe dtype=f32 N=64/fussy\n");
    cr_expect_eq(BENCH("--benchmark_filter=nothing").status, 1);
}

Test(bench, bad_usage_is_named_and_writes_nothing) {
    static const char *const mistakes[][2] = {
        {"--problem=prob N=8", "probe"},
        {"--backend=cdua", "cuda"},
        {"--backend=", "needs a name"},
        {"--problem", "--problem"},
        {"--fast", "--fast"},
        {"matmul", "matmul"},
        {"--benchmark_filter=(", "filter"},
        {"--benchmark_min_time=-1", "\"-1\""},
        {"--benchmark_format=xml", "xml"},
        {"--benchmark_repetitions=0", "not \"0\""},
        {"--benchmark_repetitions=-1", "not \"-1\""},
    };
    write_text("r.json", "old");
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        outcome result = BENCH(mistakes[i][0]);
        cr_expect_eq(result.status, 2, "%s", mistakes[i][0]);
        EXPECT_IN(result.err, mistakes[i][1]);
    }
    cr_expect_str_eq(text_of("r.json"), "old");
}
