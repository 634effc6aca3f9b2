#include "programs.h"

TestSuite(compare, .init = enter_scratch, .fini = leave_scratch);

#define STEADY ENTRY("N=1", "cuda", TIMED("100, 100.4, 99.7, 100.1, 99.9, 100.2, 99.8"))
#define SLOWER ENTRY("N=1", "cuda", TIMED("110, 110.4, 109.7, 110.1, 109.9, 110.2, 109.8"))

static outcome compare(const char *older, const char *newer) {
    write_result("old.json", "gpu", older);
    write_result("new.json", "gpu", newer);
    return RUN("tilegym", "compare", "old.json", "new.json");
}

static void expect_verdict(const char *older, const char *newer, const char *verdict, int status) {
    outcome result = compare(older, newer);
    cr_expect(!strncmp(result.out, verdict, strlen(verdict)), "not %s:\n%s", verdict, result.out);
    cr_expect_eq(result.status, status);
    cr_expect_str_empty(result.err);
}

Test(compare, tells_a_change_from_none) {
    expect_verdict(STEADY, STEADY, "same", 0);
    expect_verdict(STEADY, SLOWER, "slower      100 us ->   110 us  +10.0%", 1);
    expect_verdict(SLOWER, STEADY, "faster", 0);
}

Test(compare, one_disturbed_round_does_not_decide) {
    expect_verdict(STEADY, ENTRY("N=1", "cuda", TIMED("100, 100.4, 99.7, 100.1, 99.9, 100.2, 300")), "same",
                   0);
}

Test(compare, noise_and_few_samples_leave_it_undecided) {
    expect_verdict(STEADY, ENTRY("N=1", "cuda", TIMED("80, 90, 95, 110, 120, 130, 140")), "undecided", 0);
    expect_verdict(STEADY, ENTRY("N=1", "cuda", TIMED("200")), "undecided", 0);
    expect_verdict(STEADY, ENTRY("N=1", "cuda", TIMED("1, 1, 1, 1, 1") ", \"above_hardware\": true"),
                   "undecided", 0);
}

Test(compare, the_threshold_can_be_widened) {
    cr_expect_eq(compare(STEADY, SLOWER).status, 1);
    cr_expect_eq(RUN("tilegym", "compare", "old.json", "new.json", "--threshold", "15").status, 0);
    cr_expect_eq(RUN("tilegym", "compare", "old.json", "new.json", "--threshold", "nan").status, 2);
}

Test(compare, a_failure_in_the_new_run_fails) {
    outcome result = compare(STEADY "," ENTRY("N=3", "cuda", TIMED("1")),
                             STEADY "," ENTRY("N=2", "cuda", FAILED("wrong")));
    cr_expect_eq(result.status, 1);
    EXPECT_IN(result.out, "failed    scale N=2/cuda: wrong");
    EXPECT_IN(result.out, "1 same, 0 undecided, 1 broken; 1 only in the old run");
}

Test(compare, a_new_run_that_ended_before_an_entry_fails) {
    write_result("old.json", "", STEADY "," ENTRY("N=2", "cuda", TIMED("1")));
    write_text("new.json",
               "{\"context\": {\"tilegym_format\": 1, \"complete\": false}, \"benchmarks\": [" STEADY "]}");
    outcome result = RUN("tilegym", "compare", "old.json", "new.json");
    cr_expect_eq(result.status, 1);
    EXPECT_IN(result.err, "new.json ended early, and lacks 1 of");
    cr_expect_eq(RUN("tilegym", "compare", "new.json", "old.json").status, 0);
}

Test(compare, comparing_nothing_is_no_pass) {
    outcome result = compare(STEADY, ENTRY("N=2", "cuda", TIMED("1")));
    cr_expect_eq(result.status, 1);
    EXPECT_IN(result.err, "no timed entry in common");
}

Test(compare, warns_when_the_devices_differ) {
    write_result("old.json", "H100", STEADY);
    write_result("new.json", "H200", STEADY);
    outcome result = RUN("tilegym", "compare", "old.json", "new.json");
    cr_expect_eq(result.status, 0);
    EXPECT_IN(result.err, "the devices differ: H100, then H200");
}

Test(compare, bad_usage_and_bad_files_differ_in_status) {
    cr_expect_eq(RUN("tilegym", "compare", "old.json").status, 2);
    outcome result = RUN("tilegym", "compare", "old.json", "new.json");
    cr_expect_eq(result.status, 1);
    EXPECT_IN(result.err, "old.json: No such file");
}
