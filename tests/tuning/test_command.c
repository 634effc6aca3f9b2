/* tilegym tune. Its clock is the real one, so which configuration wins is not asked here. */
#include "support/program.h"
#include "tuning.h"

static void set_up(void) {
    set_up_tuning();
    setenv("TILEGYM_DEVICE", "cpu", 1);
    setenv("TILEGYM_PLUGINS", beside_program("../lib/libtuning_ops.so"), 1);
}

TestSuite(command, .init = set_up, .fini = leave_sandbox, .timeout = 300);

Test(command, tunes_each_problem_of_a_file) {
    const char problems[] = "twice N=8,9\nadd shape=4\n";
    write_file("problems.txt", problems, strlen(problems), 0644);
    const program_result *result = run_program("tilegym tune --file problems.txt --seconds 200");
    EXPECT_STATUS(result, 0);
    EXPECT_OUTPUT(result, "left out: output y: row 0, column 8 is");
    EXPECT_OUTPUT(result, "its backend has nothing to choose");
    EXPECT_OUTPUT(result, TUNING_FILE);
    EXPECT_CONTAINS(text_of(TUNING_FILE), "twice dtype=f32 N=8");
    EXPECT_CONTAINS(text_of(TUNING_FILE), "twice dtype=f32 N=9");
}

Test(command, stops_at_a_damaged_file) {
    write_tuning_file("{\"format\": ");
    const program_result *result = run_program("tilegym tune twice N=8");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, "is not valid JSON, at line 1");
    cr_expect_str_eq(text_of(TUNING_FILE), "{\"format\": ");
}

Test(command, refuses_bad_usage) {
    for (const char *const *words = TG_LINES("", " twice N=8 --seconds 0", " twice N=8 --seconds 2m",
                                             " twice N=8 --file x", " twice N=8 --backend cdua");
         *words; words++) {
        const program_result *result = run_program("tilegym tune%s", *words);
        EXPECT_STATUS(result, 2);
    }
}
