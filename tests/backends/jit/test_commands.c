/* tilegym precompile and tilegym cache, run as a user runs them. */
#include "base/text.h"
#include "sandbox.h"
#include "support/program.h"

static void set_up(void) {
    enter_sandbox();
    use_stand_in_nvrtc("13.0");
    cr_assert_eq(symlink(FIXTURES "/problems.txt", "two_kernels"), 0);
}
TestSuite(commands, .init = set_up, .fini = leave_sandbox, .timeout = 120);

static const char *tilegym(int exit_status, const char *arguments) {
    const program_result *result = run_program("tilegym %s", arguments);
    EXPECT_STATUS(result, exit_status);
    return result->output;
}

#define PRECOMPILE(exit_status, arguments) tilegym(exit_status, "precompile --arch sm_90a -o out " arguments)

static const char *precompile_text(int exit_status, const char *text) {
    write_file("problems", text, strlen(text), 0644);
    return PRECOMPILE(exit_status, "problems");
}

static void need_cuda_backend(void) {
#ifndef TILEGYM_HAS_CUDA
    cr_skip_test("this build has no GPU backend");
#endif
}

Test(commands, precompile_fills_a_folder_that_needs_no_compiler) {
    need_cuda_backend();
    setenv("TILEGYM_CACHE_LIMIT", "1", 1); /* which must not apply */
    EXPECT_CONTAINS(PRECOMPILE(0, "two_kernels"), "2 of 2 kernels for sm_90a are in out: 2 compiled");
    cr_expect(count_files("out/*") == 2 && count_files("cache") == 0);
    setenv("TILEGYM_NVRTC_PATH", "nowhere", 1);
    EXPECT_CONTAINS(PRECOMPILE(0, "two_kernels"), "0 compiled, 2 there already");
}

Test(commands, precompile_with_no_file_covers_every_op) {
    need_cuda_backend();
    PRECOMPILE(0, "--backend cuda,hopper");
    setenv("TILEGYM_NVRTC_PATH", "nowhere", 1);
    EXPECT_CONTAINS(precompile_text(0, "matmul dtype=bf16 M=4096 N=4096 K=4096"),
                    "0 compiled, 1 there already");
}

Test(commands, a_problems_file_may_come_from_any_editor) {
    need_cuda_backend();
    for (const char *const *text = TG_LINES("\xEF\xBB\xBF"
                                            "add shape=64\r\n\r\n# note\r\nsoftmax N=9\r\n",
                                            "\xEF\xBB\xBF# note\radd shape=64\rsoftmax N=9",
                                            " \t\n\tadd\tshape=64 \nsoftmax N=9#note\n\n");
         *text; text++)
        EXPECT_CONTAINS(precompile_text(0, *text), "2 of 2 kernels");
}

Test(commands, every_bad_line_is_named_and_nothing_is_compiled) {
    const char *output = precompile_text(2, "add shape=64\r\n\r\nsoftmx N=4\r\nsoftmax N=four\r\n");
    EXPECT_CONTAINS(output, "problems:3: ");
    EXPECT_CONTAINS(output, "problems:4: ");
    cr_expect_eq(count_files("out"), 0);
    EXPECT_CONTAINS(precompile_text(2, "# nothing\n"), "holds no problem");
    write_file("wide", "a\0d\0d\0", 6, 0644);
    EXPECT_CONTAINS(PRECOMPILE(2, "wide"), "UTF-16");
    EXPECT_CONTAINS(PRECOMPILE(2, "absent"), "cannot open absent");
    EXPECT_CONTAINS(PRECOMPILE(2, "toolkit"), "cannot read toolkit");
}

#define ONE_TO_12 "1,2,3,4,5,6,7,8,9,10,11,12"

Test(commands, a_problems_file_has_limits) {
    EXPECT_CONTAINS(PRECOMPILE(2, "/dev/zero"), "over the limit of 16 MB");
    static char text[8192];
    for (int line = 0; line < 60; line++)
        tgi_write(TGI_END_OF(text), "matmul M=%s N=%s K=%s\n", ONE_TO_12, ONE_TO_12, ONE_TO_12);
    EXPECT_CONTAINS(precompile_text(2, text), "problems:58: this is past the limit of 100000 problems");
}

Test(commands, precompile_fails_when_the_folder_would_not_serve) {
    need_cuda_backend();
    EXPECT_CONTAINS(PRECOMPILE(1, "two_kernels --backend hopper"), "softmax");
    EXPECT_CONTAINS(PRECOMPILE(1, "two_kernels --backend cutile"), "found NVRTC 13.0");
    cr_assert(mkdir("out", 0755) == 0 && chmod("out", 0777) == 0);
    EXPECT_CONTAINS(PRECOMPILE(1, "two_kernels"), "other users can write it");
}

Test(commands, bad_usage_is_status_2) {
    EXPECT_CONTAINS(tilegym(2, "precompile -o out"), "--arch is missing");
    EXPECT_CONTAINS(tilegym(2, "precompile --arch sm_80"), "-o is missing");
    EXPECT_CONTAINS(PRECOMPILE(2, "--arch h100"), "h100");
    EXPECT_CONTAINS(PRECOMPILE(2, "--backend cdua"), "cdua");
    EXPECT_CONTAINS(PRECOMPILE(2, "-j 0"), "--jobs");
    EXPECT_CONTAINS(tilegym(2, "cache purge"), "purge");
    EXPECT_CONTAINS(tilegym(2, "cache prune much"), "much");
    EXPECT_CONTAINS(tilegym(2, "cache clear 1G"), "1G");
}

Test(commands, cache_shows_lists_and_prunes) {
    EXPECT_CONTAINS(tilegym(0, "cache"), "entries  0\n");
    build(cuda_request("a"));
    build(cuda_request("b"));
    char damaged[128];
    tg_kernel_report third = build(cuda_request("c"));
    tgi_format(damaged, sizeof damaged, "cache/%s.kernel", third.key);
    EXPECT_CONTAINS(tilegym(0, "cache list"), "k(f32)  [NVRTC 13.0]");
    cr_assert_eq(truncate(damaged, 9), 0);
    EXPECT_CONTAINS(tilegym(1, "cache list"), "DAMAGED: it is cut short");
    EXPECT_CONTAINS(tilegym(0, "cache prune"), "entries  2\n");
    EXPECT_CONTAINS(tilegym(0, "cache prune 600"), "entries  1\n");
    EXPECT_CONTAINS(tilegym(0, "cache clear"), "entries  0\n");
}
