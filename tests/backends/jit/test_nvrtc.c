/* Finding NVRTC, and what comes back from it. */
#include "backends/jit/nvrtc.h"
#include "base/libraries/loader.h"
#include "sandbox.h"

#include <pthread.h>

SANDBOXED_SUITE(nvrtc);

#define SMALL_KERNEL "extern \"C\" __global__ void k(float *x) { x[threadIdx.x] += 1; }"

Test(nvrtc, a_cached_cubin_is_the_compiled_one) {
    build(cuda_request("")); /* skips the test if there is no compiler */
    tgi_jit_request request = cuda_request(SMALL_KERNEL);
    tgi_cubin cold, warm;
    tg_kernel_report compiled, loaded;
    MUST(tgi_jit_build(&request, &cold, &compiled));
    MUST(tgi_jit_build(&request, &warm, &loaded));
    cr_expect(!compiled.was_cached && loaded.was_cached);
    cr_expect_arr_eq(cold.image, "\177ELF", 4);
    cr_expect(cold.size == warm.size && memcmp(cold.image, warm.image, cold.size) == 0);
    cr_expect(compiled.registers > 0 && loaded.registers == compiled.registers && loaded.spill_bytes == 0);
    free(cold.image);
    free(warm.image);
}

Test(nvrtc, spills_are_reported_and_kept) {
    tgi_jit_request request =
        cuda_request("extern \"C\" __global__ void __launch_bounds__(1024, 2) k(volatile float *x) {"
                     "    float held[64];\n"
                     "#pragma unroll\n"
                     "    for (int i = 0; i < 64; ++i) held[i] = x[i];\n"
                     "#pragma unroll\n"
                     "    for (int i = 0; i < 64; ++i) x[i] = held[63 - i];"
                     "}");
    tg_kernel_report compiled = build(request), loaded = build(request);
    cr_expect(compiled.registers == 32 && compiled.spill_bytes > 0 && compiled.stack_bytes > 0);
    cr_expect(loaded.spill_bytes == compiled.spill_bytes && loaded.stack_bytes == compiled.stack_bytes);
}

Test(nvrtc, the_report_is_that_of_the_entry_point) {
    tg_kernel_report report = {0};
    tgi_read_ptxas_log(
        "ptxas info    : (C7510) Potential Performance Loss: wgmma.mma_async instructions are serialized\n"
        "ptxas info    : Function properties for k2\n"
        "    1 bytes stack frame, 2 bytes spill stores, 3 bytes spill loads\n"
        "ptxas info    : Used 4 registers\n"
        "ptxas info    : Function properties for k\n"
        "    56 bytes stack frame, 48 bytes spill stores, 40 bytes spill loads\n"
        "ptxas info    : Used 168 registers, used 1 barriers\n",
        "k", &report);
    cr_expect(report.registers == 168 && report.stack_bytes == 56 && report.spill_bytes == 48);
    cr_expect(report.serialised_wgmma);
}

Test(nvrtc, an_error_names_the_authors_file_and_line) {
    build(cuda_request(""));
    const tg_source file = {"op/op_tile.cc", "// one\n// two\nvoid f() { misspelt(); }\n"};
    tgi_jit_request request = cuda_request("#include \"op/op_tile.cc\"\n");
    request.table = &(tg_table){.sources = (const tg_source *const[]){&file, NULL}};
    cr_expect_eq(try_build(request, NULL), TG_ERR_COMPILE);
    EXPECT_CONTAINS(tg_last_error(), "op/op_tile.cc(3): error");
    EXPECT_CONTAINS(tg_last_error(), "misspelt");
    cr_expect_eq(count_files("cache/*"), 1, "a failure is not cached");
}

Test(nvrtc, a_file_in_the_working_folder_is_not_included) {
    build(cuda_request(""));
    write_file("stray.h", "\n", 1, 0644);
    cr_expect_eq(try_build(cuda_request("#include \"stray.h\"\n"), NULL), TG_ERR_COMPILE);
}

Test(nvrtc, an_unknown_architecture_is_declined) {
    tgi_jit_request request = cuda_request(SMALL_KERNEL);
    build(request);
    request.arch = 990;
    cr_expect_eq(try_build(request, NULL), TG_ERR_UNSUPPORTED);
    EXPECT_CONTAINS(tg_last_error(), "cannot compile for sm_990");
}

Test(nvrtc, a_path_that_is_set_is_the_only_one_tried) {
    setenv("TILEGYM_NVRTC_PATH", "nowhere", 1);
    cr_expect_eq(try_build(cuda_request(SMALL_KERNEL), NULL), TG_ERR_UNSUPPORTED);
    EXPECT_CONTAINS(tg_last_error(), "k(f32) is not in the cache");
    EXPECT_CONTAINS(tg_last_error(), "TILEGYM_NVRTC_PATH=nowhere");
}

Test(nvrtc, a_file_that_is_no_library_is_named) {
    write_file("libnvrtc.so.13", "text", 4, 0644);
    setenv("TILEGYM_NVRTC_PATH", "libnvrtc.so.13", 1);
    cr_expect_eq(try_build(cuda_request(SMALL_KERNEL), NULL), TG_ERR_UNSUPPORTED);
    EXPECT_CONTAINS(tg_last_error(), "/libnvrtc.so.13: ");
}

Test(nvrtc, an_old_one_is_declined_with_both_versions) {
    use_stand_in_nvrtc("12.3");
    cr_expect_eq(try_build(cuda_request(SMALL_KERNEL), NULL), TG_ERR_UNSUPPORTED);
    EXPECT_CONTAINS(tg_last_error(), "needs NVRTC 12.4 or later");
    EXPECT_CONTAINS(tg_last_error(), "found NVRTC 12.3");
}

static tg_status accept_folder(void *library, const char *folder, void *wanted) {
    (void)library;
    return strstr(folder, wanted) ? TG_OK : tg_fail(TG_ERR_UNSUPPORTED, "not %s", folder);
}

Test(nvrtc, toolkits_and_wheels_are_searched) {
    static const struct {
        const char *variable, *root, *folder;
    } places[] = {{"CUDA_HOME", "first", "first/lib64"},
                  {"CUDA_PATH", "second", "second/lib"},
                  {"VIRTUAL_ENV", "c", "c/lib/python3.12/site-packages/nvidia/cu13/lib"},
                  {"CONDA_PREFIX", "d", "d/lib/python3.10/site-packages/nvidia/cuda_nvrtc/lib"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        install_stand_in_nvrtc(places[i].folder, "13.0");
        tgi_library_search search = {"NVRTC",      "UNSET_VARIABLE", TG_LINES("libnvrtc.so.13"),
                                     "cuda_nvrtc", accept_folder,    (void *)places[i].folder};
        cr_expect_eq(tgi_library_find(&search), TG_ERR_UNSUPPORTED);
        setenv(places[i].variable, places[i].root, 1);
        cr_expect_eq(tgi_library_find(&search), TG_OK, "%s", tg_last_error());
    }
}

typedef struct job {
    pthread_t thread;
    const char *source;
    tg_status status;
    tg_kernel_report report;
} job;

static void *run_job(void *argument) {
    job *mine = argument;
    mine->status = try_build(cuda_request(mine->source), &mine->report);
    return NULL;
}

/* Gives the number of compiles. */
static int run_together(job *jobs, int count) {
    int compiles = 0;
    for (int i = 0; i < count; i++)
        cr_assert_eq(pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]), 0);
    for (int i = 0; i < count; i++) {
        pthread_join(jobs[i].thread, NULL);
        cr_expect_eq(jobs[i].status, TG_OK);
        compiles += !jobs[i].report.was_cached;
    }
    return compiles;
}

Test(nvrtc, threads_compile_one_kernel_once) {
    build(cuda_request(""));
    job jobs[8];
    for (int i = 0; i < 8; i++)
        jobs[i] = (job){.source = SMALL_KERNEL};
    cr_expect_eq(run_together(jobs, 8), 1);
}

Test(nvrtc, different_kernels_compile_side_by_side) {
    use_stand_in_nvrtc("13.0");
    cr_expect_eq(run_together((job[]){{.source = "meet a b"}, {.source = "meet b a"}}, 2), 2);
}

Test(nvrtc, the_log_tells_compiles_from_loads) {
    setenv("TILEGYM_LOG", "1", 1);
    use_stand_in_nvrtc("13.0");
    build(cuda_request("a"));
    build(cuda_request("a"));
    EXPECT_CONTAINS(printed(), "compiled k(f32) for sm_90");
    EXPECT_CONTAINS(printed(), "loaded k(f32) for sm_90");
}
