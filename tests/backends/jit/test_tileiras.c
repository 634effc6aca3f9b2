/* Finding and running the tools of `cutile`, with stand-ins for both. */
#include "base/text.h"
#include "harness/cases/call.h"
#include "harness/cases/parse.h"
#include "sandbox.h"

#include <fcntl.h>
#include <signal.h>

SANDBOXED_SUITE(tileiras);

/* Its arguments are the GPU, -o, the output and the input. */
#define WRITE_CUBIN "{ printf '\\177ELF%64s' \"$1\"; cat \"$4\"; } > \"$3\""

static void install_tileiras(const char *version, const char *body) {
    char script[1024];
    tgi_format(script, sizeof script,
               "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 'Cuda compilation tools, V%s'\n%s\n", version,
               body);
    cr_assert_eq(mkdir("toolkit/bin", 0755), 0);
    write_file("toolkit/bin/tileiras", script, strlen(script), 0755);
}

static void install_tools(const char *body) {
    use_stand_in_nvrtc("13.3");
    install_tileiras("13.3.36", body);
    cr_assert_eq(mkdir("odd $name; here", 0755), 0);
    setenv("TMPDIR", "odd $name; here", 1);
}

static tgi_jit_request tile_request(void) {
    tgi_jit_request request = cuda_request("tile ir");
    request.toolchain = TG_TOOLCHAIN_TILE_IR;
    return request;
}

static void expect_failure(tg_status status, const char *const *phrases) {
    cr_expect_eq(try_build(tile_request(), NULL), status, "%s", tg_last_error());
    for (; *phrases; phrases++)
        EXPECT_CONTAINS(tg_last_error(), *phrases);
    cr_expect_eq(count_files("cache/*") + count_files("odd*/*"), 0, "files were left behind");
}

Test(tileiras, its_cubin_is_cached_with_both_versions) {
    install_tools(WRITE_CUBIN "; : > \"$TMPDIR/litter\"");
    tgi_jit_request request = tile_request();
    tgi_cubin cubin;
    tg_kernel_report report;
    MUST(tgi_jit_build(&request, &cubin, &report));
    EXPECT_CONTAINS(cubin.image, "--gpu-name=sm_90tile ir");
    free(cubin.image);
    tg_cache_entry entry;
    MUST(tg_cache_find(report.key, &entry));
    cr_expect_str_eq(entry.compiler, "NVRTC 13.3, tileiras 13.3.36");
    cr_expect(build(request).was_cached);
    cr_expect_eq(count_files("odd*/*"), 0);
}

Test(tileiras, runs_where_the_program_ignores_its_children) {
    install_tools(WRITE_CUBIN);
    signal(SIGCHLD, SIG_IGN);
    cr_expect_not(build(tile_request()).was_cached);
}

Test(tileiras, an_old_nvrtc_is_declined) {
    use_stand_in_nvrtc("13.0");
    expect_failure(TG_ERR_UNSUPPORTED,
                   TG_LINES("needs NVRTC and tileiras 13.3 or later", "found NVRTC 13.0"));
}

Test(tileiras, a_missing_one_is_declined) {
    use_stand_in_nvrtc("13.3");
    expect_failure(TG_ERR_UNSUPPORTED, TG_LINES("found NVRTC 13.3, but no ", "toolkit/bin/tileiras"));
}

Test(tileiras, one_older_than_nvrtc_is_declined) {
    use_stand_in_nvrtc("13.10");
    install_tileiras("13.4.1", WRITE_CUBIN);
    expect_failure(TG_ERR_UNSUPPORTED, TG_LINES("found tileiras 13.4.1", "NVRTC 13.10"));
}

Test(tileiras, one_that_cannot_run_is_declined) {
    install_tools(WRITE_CUBIN);
    chmod("toolkit/bin/tileiras", 0644);
    expect_failure(TG_ERR_UNSUPPORTED, TG_LINES("tileiras does not start"));
}

Test(tileiras, a_gpu_that_it_does_not_know_is_declined) {
    install_tools("echo \"tileiras: for the --gpu-name option: Cannot find option\" >&2; exit 1");
    expect_failure(TG_ERR_UNSUPPORTED, TG_LINES("tileiras 13.3.36 cannot compile for sm_90"));
}

Test(tileiras, its_diagnostics_reach_the_caller) {
    install_tools("echo first; echo 'error: too much shared memory' >&2; head -c 300000 /dev/zero | tr '\\0' "
                  "x; exit 5");
    expect_failure(TG_ERR_COMPILE, TG_LINES("k(f32)", "status 5", "first\nerror: too much shared memory"));
}

Test(tileiras, a_crash_is_an_error) {
    install_tools("kill -KILL $$");
    expect_failure(TG_ERR_COMPILE, TG_LINES("died of signal 9"));
}

Test(tileiras, output_that_is_no_cubin_is_an_error) {
    install_tools("echo nonsense > \"$3\"");
    expect_failure(TG_ERR_COMPILE, TG_LINES("wrote no cubin"));
}

Test(tileiras, a_hang_is_stopped_along_with_its_children) {
    install_tools("grep -q hang \"$4\" || { " WRITE_CUBIN "; exit; }\necho stuck; sleep 1000 > pipe & wait");
    build(tile_request()); /* finds the tools, under the usual limit */
    cr_assert_eq(mkfifo("pipe", 0644), 0);
    int pipe_end = open("pipe", O_RDONLY | O_NONBLOCK);
    setenv("TILEGYM_TILEIRAS_TIMEOUT", "1", 1);
    tgi_jit_request request = tile_request();
    request.source = "hang";
    cr_expect_eq(try_build(request, NULL), TG_ERR_COMPILE);
    EXPECT_CONTAINS(tg_last_error(), "time limit of 1 s");
    char byte;
    cr_assert(pipe_end >= 0 && fcntl(pipe_end, F_SETFL, 0) == 0);
    cr_expect_eq(read(pipe_end, &byte, 1), 0, "the read ends once the child has gone");
}

/* ---- On sm_100, dispatch chooses cutile by itself ---- */

static const char *chosen_for(const char *line, const char *arch) {
    tgh_cases cases = {0};
    tgh_call call;
    tg_target target;
    tg_plan *plan = NULL;
    MUST(tgh_parse(line, &cases));
    MUST(tgh_describe(cases.at, TG_CUDA(0), &call));
    MUST(tg_describe_target(arch, &target));
    MUST(tg_plan_describe(cases.at->op->name, &call.call, &target, &plan));
    const char *backend = tg_plan_backend(plan);
    tg_plan_destroy(plan);
    tgh_cases_free(&cases);
    return backend;
}

#ifdef TILEGYM_HAS_CUDA
#define WITH_TOOLS "cutile"
#else
#define WITH_TOOLS "cuda"
#endif
#define LARGE "M=4096 N=4096 K=4096"

Test(tileiras, sm_100_gives_it_large_16_bit_products_and_nothing_else) {
    install_tools(WRITE_CUBIN);
    cr_expect_str_eq(chosen_for("matmul dtype=bf16 " LARGE, "sm_100"), WITH_TOOLS);
    cr_expect_str_eq(chosen_for("matmul dtype=f16 trans_b=1 " LARGE, "sm_100"), WITH_TOOLS);
    for (const char *const *line = TG_LINES(
             "matmul dtype=f32 " LARGE, "matmul dtype=e4m3 " LARGE, "matmul dtype=bf16 M=16 N=32768 K=4096",
             "matmul dtype=bf16 M=4096 N=4096 K=4097", "add dtype=bf16 shape=16777216");
         *line; line++)
        cr_expect_str_eq(chosen_for(*line, "sm_100"), "cuda", "%s", *line);
    for (const char *const *arch = TG_LINES("sm_80", "sm_90a", "sm_120", "compute_80"); *arch; arch++)
        cr_expect_str_neq(chosen_for("matmul dtype=bf16 " LARGE, *arch), "cutile", "%s", *arch);
}

Test(tileiras, sm_100_does_without_it_in_silence) {
    use_stand_in_nvrtc("13.0");
    cr_expect_str_eq(chosen_for("matmul dtype=bf16 " LARGE, "sm_100"), "cuda");
    cr_expect_str_empty(printed());
}
