#include "harness/results/output_file.h"
#include "programs.h"
#include "support/program.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(output_file, .init = enter_scratch, .fini = leave_scratch);

static mode_t mode_of(const char *path) {
    struct stat info;
    cr_assert_eq(lstat(path, &info), 0);
    return info.st_mode;
}

Test(output_file, links_and_permissions_stay) {
    cr_assert_eq(symlink("file", "link"), 0);
    cr_expect_eq(tgh_replace_file("link", "first"), TG_OK);
    cr_assert_eq(chmod("file", 0640), 0);
    cr_expect_eq(tgh_replace_file("link", "second"), TG_OK);
    cr_expect(S_ISLNK(mode_of("link")));
    cr_expect_eq(mode_of("file") & ACCESSPERMS, 0640);
    cr_expect_str_eq(text_of("file"), "second");
}

Test(output_file, a_failed_write_leaves_the_old_file_and_no_other) {
    write_text("file", "old");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    tg_status status = tgh_replace_file("file", "too long");
    setrlimit(RLIMIT_FSIZE, &before);
    cr_expect_eq(status, TG_ERR_IO);
    EXPECT_IN(tg_last_error(), "cannot write file: File too large");
    cr_expect_str_eq(text_of("file"), "old");
    cr_expect_eq(glob("file?*", 0, NULL, &(glob_t){0}), GLOB_NOMATCH);
}

/* RUN redirects stdout to a plain file. The link is what /dev/stdout is. */
Test(output_file, a_redirected_stdout_gets_the_result_once) {
    cr_assert_eq(symlink("/proc/self/fd/1", "out"), 0);
    outcome result = RUN("tilegym_bench", "--problem=probe N=8", "--backend=cpu",
                         "--benchmark_min_time=0.001", "--benchmark_out=out");
    cr_expect_eq(result.status, 0, "%s", result.err);
    EXPECT_IN(result.out, "ceilings: copy");
    EXPECT_IN(result.out, "\"complete\":\ttrue");
    EXPECT_NOT_IN(result.out, "\"complete\":\tfalse");
    cr_expect(S_ISLNK(mode_of("out")));
}

static void expect_lost(outcome result) {
    cr_expect_eq(result.status, 1, "%s", result.err);
    EXPECT_IN(result.err, " write ");
}

Test(output_file, no_program_succeeds_with_a_full_stdout) {
    cr_assert_eq(symlink("/dev/full", "stdout.txt"), 0);
    expect_lost(RUN("tilegym", "ops"));
    expect_lost(RUN("tilegym_bench", "--help"));
    expect_lost(RUN("tilegym_bench", "--benchmark_list_tests"));
    expect_lost(RUN("tilegym_ppo", "--iterations=1"));
    if (access(beside_program("tilegym_llm"), X_OK) == 0) /* a build may leave it out */
        expect_lost(RUN("tilegym_llm", "--help"));
}
