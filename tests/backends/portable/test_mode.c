#include "backends/cuda/modules.h"
#include "gpu/cuda/driver.h"
#include "gpu/cuda/portable.h"
#include "harness/cases/parse.h"
#include "harness/run/trial.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tg_target target_of(const char *name, int arch, int shared_kib, const char *setting) {
    tgi_gpu_info gpu = {.target = {.arch = arch, .sm_count = 48, .shared_bytes = shared_kib << 10}};
    snprintf(gpu.name, sizeof gpu.name, "%s", name);
    setenv("TILEGYM_CUDA_PORTABLE", setting, 1);
    tgi_choose_portable(&gpu);
    return gpu.target;
}

static tg_target radeon(void) { return target_of("AMD Radeon RX 7900 XTX [ZLUDA]", 85, 64, ""); }

Test(mode, is_on_by_itself_under_zluda) {
    tg_target target = radeon();
    cr_expect(target.portable && target.arch == 80 && target.shared_bytes == 64 << 10);
    cr_expect_not(target_of("AMD Radeon RX 7900 XTX [ZLUDA]", 85, 64, "0").portable);
    cr_expect_not(target_of("H100", 90, 227, "").portable);
}

Test(mode, makes_a_newer_card_an_sm_80_but_not_an_older_one) {
    tg_target target = target_of("NVIDIA H100", 90, 227, "1");
    cr_expect(target.portable && target.arch == 80 && target.shared_bytes == 99 << 10);
    cr_expect_eq(target_of("Tesla T4", 75, 64, "1").arch, 75);
}

/* Compiles too, since only that shows the shared memory. Leaves the reason for a decline in tg_last_error().
 */
static tg_status plan_for_radeon(const char *line, const char *backend) {
    tgh_cases cases = {0};
    cr_assert_eq(tgh_parse(line, &cases), TG_OK, "%s", tg_last_error());
    tg_target target = radeon();
    tg_plan *plan = NULL;
    tg_kernel_report report;
    tg_status status = tgh_plan_for(cases.at, &(tg_impl){.backend = backend}, &target, &plan);
    for (size_t step = 0; status == TG_OK && step < tg_plan_step_count(plan); step++)
        status = tg_plan_compile(plan, step, &report);
    tg_plan_destroy(plan);
    tgh_cases_free(&cases);
    if (status != TG_OK && strstr(tg_last_error(), "compiling needs"))
        cr_skip_test("%s", tg_last_error());
    return status;
}

Test(mode, products_and_attention_fit_64_kib) {
    const char *const *line = TG_LINES(
        "matmul dtype=bf16 M=4096 N=4096 K=64", "matmul dtype=f32 M=8 N=8 K=8",
        "matmul dtype=e4m3 M=128 N=128 K=128", "int4_matmul dtype=bf16 M=200 N=256 P=512 zero_points=1",
        "conv2d dtype=bf16 B=1 H=9 W=9 C=64 F=256 R=3 S=3", "conv2d dtype=f32 B=1 H=9 W=9 C=64 F=256 R=3 S=3",
        "fmha dtype=bf16 B=1 Hq=1 Hkv=1 Sq=64 Sk=64 D=256 Dv=256",
        "mla_decoding dtype=bf16 B=1 H=16 S=64 scale=1");
    for (; *line; line++)
        cr_expect_eq(plan_for_radeon(*line, "cuda"), TG_OK, "%s: %s", *line, tg_last_error());
}

Test(mode, what_does_not_fit_is_declined_with_both_sizes) {
    cr_expect_eq(plan_for_radeon("mla_decoding dtype=f32 B=1 H=16 S=64 scale=1", "cuda"), TG_ERR_UNSUPPORTED);
    cr_expect(strstr(tg_last_error(), "bytes of shared memory, and this GPU has 65536"), "%s",
              tg_last_error());
}

Test(mode, backends_that_need_cubins_decline) {
    cr_expect_eq(plan_for_radeon("matmul dtype=bf16 M=128 N=128 K=128", "hopper"), TG_ERR_UNSUPPORTED);
    cr_expect_eq(plan_for_radeon("matmul dtype=bf16 M=128 N=128 K=128", "cutile"), TG_ERR_UNSUPPORTED);
    cr_expect(strstr(tg_last_error(), "loads only PTX"), "%s", tg_last_error());
}

static CUresult load_as_empty(CUmodule *module, const void *image) {
    cr_expect(strstr(image, ".entry k("));
    *module = NULL;
    return CUDA_SUCCESS;
}

static CUresult find_nothing(CUfunction *function, CUmodule module, const char *name) {
    (void)function, (void)module, (void)name;
    return CUDA_ERROR_NOT_FOUND;
}

Test(mode, a_module_that_loads_empty_is_a_clear_error) {
    tgi_gpu_count(NULL); /* with a real driver, this fills tgi_cu */
    tgi_cu.load_module = load_as_empty;
    tgi_cu.find_function = find_nothing;
    tgi_jit_request request = {.name = "k",
                               .label = "k<1>",
                               .source = "extern \"C\" __global__ void k() {}",
                               .toolchain = TG_TOOLCHAIN_NVRTC,
                               .arch = 80,
                               .portable = true};
    CUfunction function;
    const tgi_needs *needs;
    tg_status status = tgi_module_function(&request, TG_CUDA(0), 0, &function, &needs);
    if (status == TG_ERR_UNSUPPORTED)
        cr_skip_test("%s", tg_last_error());
    cr_expect_eq(status, TG_ERR_RUNTIME);
    cr_expect(strstr(tg_last_error(), "k<1>") && strstr(tg_last_error(), "cannot translate"), "%s",
              tg_last_error());
}
