/* What the tuner picks, and when it runs. */
#include "base/text.h"
#include "dispatch/fake_gpu.h"
#include "tuning.h"

#include <math.h>

TUNING_SUITE(search);

static void note_trial(const tg_tuning_trial *trial, void *notes) {
    if (trial->fault)
        tgi_write(notes, "%s: %s\n", trial->config, trial->fault);
    else
        tgi_write(notes, "%s: %.0f us%s\n", trial->config, 1e6 * trial->seconds,
                  trial->is_kept ? ", kept" : "");
}

static const char *trials_of(const tg_call *call, double seconds) {
    static char text[4096];
    tgi_writer notes = {.buffer = text, .size = sizeof text};
    *text = '\0';
    MUST(tg_tune("twice", call,
                 &(tg_tuning_options){.seconds = seconds, .visit = note_trial, .context = &notes}));
    return text;
}

Test(search, untuned_the_first_is_taken_with_no_trial) {
    cr_expect_eq(way_for(8), PLAIN);
    cr_expect_eq(twice.runs, 1);
    cr_expect_eq(count_files("cache/*"), 0);
}

Test(search, the_fastest_right_one_is_kept) {
    twice_call made;
    const char *trials = trials_of(describe_twice(&made, 40), 0);
    EXPECT_CONTAINS(trials, "plain: 900 us\nquick: 500 us, kept\n");
    EXPECT_CONTAINS(trials, "wrong: output y: row 0, column 39 is ");
    EXPECT_CONTAINS(trials, "nan, but the default configuration gives");
    EXPECT_CONTAINS(trials, "it does not compile");
    cr_expect_eq(made.values[0], 1, "the caller's memory was touched");
    cr_expect_eq(way_for(40), QUICK);
}

Test(search, a_gain_within_the_noise_keeps_the_default) {
    twice.cost[QUICK] = 895;
    MUST(tune_twice(8));
    cr_expect_eq(way_for(8), PLAIN);
}

Test(search, a_result_holds_for_its_own_problem_and_layout) {
    MUST(tune_twice(8));
    cr_expect_eq(way_for(9), PLAIN);
    twice_call made;
    describe_twice(&made, 8);
    made.x.data = made.values + 99;
    cr_expect_eq(way_of(&made.call), PLAIN);
    made.x.stride[0] = -3;
    MUST(tg_tune("twice", &made.call, NULL));
    cr_expect_eq(way_of(&made.call), QUICK);
    EXPECT_CONTAINS(text_of(TUNING_FILE), "x is f32 [8] with strides [-3], aligned to 4");
}

Test(search, each_of_a_plans_choices_is_settled) {
    twice_call made;
    describe_twice(&made, 8)->attrs[0] = tg_bool("two_steps", true);
    EXPECT_CONTAINS(trials_of(&made.call, 0), "plain: 1400 us\nquick: 1000 us, kept\n");
    cr_expect_eq(way_of(&made.call), QUICK);
    cr_expect_eq(twice.last_second_way, QUICK);
}

Test(search, nothing_is_compiled_once_the_time_is_up) {
    twice_call made;
    EXPECT_CONTAINS(trials_of(describe_twice(&made, 8), 1e-4),
                    "plain: 900 us, kept\nquick: the time was up\n");
}

Test(search, a_backend_with_no_choice_is_left_alone) {
    twice_call made;
    describe_twice(&made, 8)->backend = "reference";
    cr_expect_str_empty(trials_of(&made.call, 0));
    cr_expect_eq(count_files("cache/*"), 0);
}

Test(search, bad_options_are_refused) {
    twice_call made;
    cr_expect_eq(tg_tune("twice", describe_twice(&made, 8), &(tg_tuning_options){.seconds = NAN}),
                 TG_ERR_ARGUMENT);
    cr_expect_eq(tg_tune("twice", NULL, NULL), TG_ERR_ARGUMENT);
    cr_expect_eq(tg_tune("twise", &made.call, NULL), TG_ERR_NOT_FOUND);
}

Test(search, at_run_time_the_first_call_in_place_equals_later_ones) {
    setenv("TILEGYM_TUNE", "1", 1);
    for (int round = 0; round < 2; round++) {
        twice_call made;
        MUST(tg_dispatch("twice", describe_twice(&made, 8)));
        cr_expect_eq(made.values[7], nextafterf(2, 0));
    }
    long runs = twice.runs;
    cr_expect_eq(way_for(8), QUICK);
    cr_expect_eq(twice.runs, runs + 1, "it was tuned again");
}

Test(search, tg_plan_run_never_tunes) {
    twice_call made;
    tg_plan *plan = NULL;
    MUST(tg_plan_create("twice", describe_twice(&made, 8), &plan));
    setenv("TILEGYM_TUNE", "1", 1);
    MUST(tg_plan_run(plan, &made.call));
    cr_expect_eq(twice.runs, 1);
    tg_plan_destroy(plan);
}

Test(search, nothing_is_tuned_under_capture) {
    setenv("TILEGYM_TUNE", "1", 1);
    twice_call made;
    describe_twice(&made, 8)->backend = "fake_gpu";
    made.x.device = TG_CUDA(0);
    made.call.stream = fake_gpu.captured = &made;
    cr_expect_eq(way_of(&made.call), PLAIN);
    cr_expect_eq(tg_tune("twice", &made.call, NULL), TG_ERR_ARGUMENT);
    cr_expect(twice.runs == 1 && fake_gpu.synchronized == 0);

    fake_gpu.captured = NULL;
    cr_expect_eq(way_of(&made.call), QUICK);
    fake_gpu.captured = &made;
    cr_expect_eq(way_of(&made.call), QUICK, "what was tuned holds under capture");
}

Test(search, a_result_holds_for_its_own_gpu) {
    fake_gpu.arch[1] = 80;
    twice_call made;
    describe_twice(&made, 8)->backend = "fake_gpu";
    made.x.device = TG_CUDA(0);
    MUST(tg_tune("twice", &made.call, NULL));
    made.x.device = TG_CUDA(1);
    cr_expect_eq(way_of(&made.call), PLAIN);
    made.x.device = TG_CUDA(0);
    edit_tuning_file("Fake GPU", "Another GPU");
    cr_expect_eq(way_of(&made.call), PLAIN);
}

static tg_status offer_one_name_twice(tg_planner *planner, const tg_problem *problem) {
    (void)problem;
    tg_choose_config(planner, (tg_config[]){{"same"}, {"same"}}, 2);
    return TG_OK;
}

Test(search, configurations_need_distinct_names) {
    static const tg_impl impl = {"twice", "careless", offer_one_name_twice, .toolchain = TG_TOOLCHAIN_HOST};
    static const tg_impl *const impls[] = {&impl, NULL};
    static const tg_table table = {TG_ABI_VERSION, "careless", .impls = impls};
    MUST(tg_register(&table));
    twice_call made;
    describe_twice(&made, 8)->backend = "careless";
    cr_expect_eq(tg_dispatch("twice", &made.call), TG_ERR_ARGUMENT);
    EXPECT_CONTAINS(tg_last_error(), "configurations 0 and 1 are both named \"same\"");
}
