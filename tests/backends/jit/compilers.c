/* The part of sandbox.h that has to do with compilers. */
#include "base/text.h"
#include "sandbox.h"

#include <stdio.h>

static bool has_stand_in;

void install_stand_in_nvrtc(const char *folder, const char *version) {
    char path[PATH_MAX];
    tgi_format(path, sizeof path, "%s/libnvrtc.so.13", folder);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    size_t size = 0;
    char *library = read_file(STAND_IN_NVRTC, &size);
    write_file(path, library, size, 0755);
    free(library);
    tgi_write(TGI_END_OF(path), ".version");
    write_file(path, version, strlen(version), 0644);
    has_stand_in = true;
}

void use_stand_in_nvrtc(const char *version) {
    install_stand_in_nvrtc("toolkit/lib", version);
    setenv("TILEGYM_NVRTC_PATH", "toolkit", 1);
    setenv("TILEGYM_CUTILE_PATH", "toolkit", 1);
}

tgi_jit_request cuda_request(const char *source) {
    return (tgi_jit_request){
        .name = "k", .label = "k(f32)", .source = source, .toolchain = TG_TOOLCHAIN_NVRTC, .arch = 90};
}

tg_status try_build(tgi_jit_request request, tg_kernel_report *report) {
    tgi_cubin cubin;
    tg_kernel_report unwanted;
    tg_status status = tgi_jit_build(&request, &cubin, report ? report : &unwanted);
    free(cubin.image);
    return status;
}

tg_kernel_report build(tgi_jit_request request) {
    tg_kernel_report report = {0};
    tg_status status = try_build(request, &report);
    if (status == TG_ERR_UNSUPPORTED && !has_stand_in)
        cr_skip_test("%s", tg_last_error());
    MUST(status);
    return report;
}
