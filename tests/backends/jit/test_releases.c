/* Which NVRTC is chosen, and what becomes of the slow kernels of an old one. */
#include "sandbox.h"

#include <dlfcn.h>
#include <sys/wait.h>

SANDBOXED_SUITE(releases);

/* A toolkit's lib64 is tried first, then its lib, then the folder itself. */
static void expect_choice(const char *const *versions, const char *chosen) {
    const char *const *folder = TG_LINES("toolkit/lib64", "toolkit/lib", "toolkit");
    while (*versions)
        install_stand_in_nvrtc(*folder++, *versions++);
    setenv("TILEGYM_NVRTC_PATH", "toolkit", 1);
    tg_kernel_report report = build(cuda_request("a"));
    tg_cache_entry entry;
    MUST(tg_cache_find(report.key, &entry));
    cr_expect_str_eq(entry.compiler, chosen);
}

Test(releases, the_first_good_one_is_chosen) {
    expect_choice(TG_LINES("12.8", "13.0", "13.5"), "NVRTC 13.0");
}

Test(releases, or_else_the_newest) { expect_choice(TG_LINES("12.6", "12.8", "12.4"), "NVRTC 12.8"); }

Test(releases, one_that_is_too_new_for_the_driver_comes_last) {
    cr_assert(dlopen(STAND_IN_DRIVER, RTLD_NOW));
    expect_choice(TG_LINES("13.0", "12.8"), "NVRTC 12.8");
}

Test(releases, products_are_declined_by_a_version_that_cannot_build_them) {
    use_stand_in_nvrtc("12.4");
    build(cuda_request("a"));
    cr_expect_eq(try_build(cuda_request("wgmma"), NULL), TG_ERR_UNSUPPORTED);
    EXPECT_CONTAINS(tg_last_error(), "need NVRTC 12.6 or later");
}

/* In another process, since each chooses its NVRTC once. */
static void fill_cache_with(const char *version, const char *source) {
    use_stand_in_nvrtc(version);
    pid_t earlier_run = fork();
    if (earlier_run == 0)
        _exit(try_build(cuda_request(source), NULL));
    int status = -1;
    cr_assert(waitpid(earlier_run, &status, 0) == earlier_run && status == 0);
}

Test(releases, serialised_products_are_reported_in_every_run) {
    fill_cache_with("12.8", "wgmma");
    EXPECT_CONTAINS(printed(), "NVRTC 12.8 has serialised");
    cr_assert_eq(truncate("stderr", 0), 0);
    tg_kernel_report report = build(cuda_request("wgmma"));
    cr_expect(report.was_cached && report.serialised_wgmma);
    EXPECT_CONTAINS(printed(), "Install NVRTC 12.9 or later");
}

Test(releases, a_kernel_that_is_itself_at_fault_is_named) {
    use_stand_in_nvrtc("13.0");
    cr_expect(build(cuda_request("bad wgmma")).serialised_wgmma);
    EXPECT_CONTAINS(printed(), "serialised the wgmma instructions of k(f32)");
}

Test(releases, a_slow_cubin_is_rebuilt_by_a_newer_one) {
    fill_cache_with("12.8", "wgmma");
    use_stand_in_nvrtc("13.0");
    tg_kernel_report rebuilt = build(cuda_request("wgmma")), loaded = build(cuda_request("wgmma"));
    cr_expect(!rebuilt.was_cached && !rebuilt.serialised_wgmma && loaded.was_cached &&
              !loaded.serialised_wgmma);
    EXPECT_CONTAINS(printed(), "slow kernels from NVRTC 12.8; each is rebuilt with NVRTC 13.0");
}

Test(releases, a_slow_cubin_serves_where_there_is_no_compiler) {
    fill_cache_with("12.8", "wgmma");
    setenv("TILEGYM_NVRTC_PATH", "nowhere", 1);
    cr_expect(build(cuda_request("wgmma")).was_cached);
}

Test(releases, a_sound_cubin_is_loaded_with_no_search_for_a_compiler) {
    fill_cache_with("12.8", "a");
    cr_expect(build(cuda_request("a")).was_cached);
    cr_expect_null(dlopen("toolkit/lib/libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD));
}
