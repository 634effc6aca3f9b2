#include "sandbox.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

enum { NOBODY = 65534 };

static char root[PATH_MAX];
static int real_stderr;

void enter_sandbox(void) {
    tgi_format(root, sizeof root, "%s/tilegym-test-XXXXXX",
               tgi_setting("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    cr_assert(mkdtemp(root) && chdir(root) == 0);
    umask(022);
    setenv("TILEGYM_CACHE_DIR", "cache", 1);
    for (const char *const *name = TG_LINES("TILEGYM_CACHE_LIMIT", "TILEGYM_LOG", "TILEGYM_LINE_INFO",
                                            "TILEGYM_BACKEND", "TILEGYM_TILEIRAS_TIMEOUT");
         *name; name++)
        unsetenv(*name);
    real_stderr = dup(STDERR_FILENO);
    int file = open("stderr", O_WRONLY | O_CREAT | O_APPEND, 0644);
    cr_assert(real_stderr >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    close(file);
}

void leave_sandbox(void) {
    dup2(real_stderr, STDERR_FILENO);
    (void)!seteuid(getuid());
    for (const char *const *folder = TG_LINES("home", "shipped"); *folder; folder++)
        chmod(*folder, 0755); /* tests make these read-only */
    tgi_remove_folder(root);
}

static char *read_file(const char *path, size_t *size) {
    int file = open(path, O_RDONLY);
    char *data = file < 0 ? NULL : tgi_read_all(file, size);
    cr_assert_not_null(data, "cannot read %s", path);
    close(file);
    return data;
}

const char *printed(void) {
    static char *text;
    size_t size;
    free(text);
    return text = read_file("stderr", &size);
}

void drop_privileges(void) {
    if (geteuid() == 0)
        cr_assert(chown(".", NOBODY, NOBODY) == 0 && seteuid(NOBODY) == 0);
}

void write_file(const char *path, const void *data, size_t size, mode_t mode) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    cr_assert(file >= 0 && tgi_write_all(file, data, size) && close(file) == 0, "cannot write %s", path);
}

size_t count_files(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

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
    setenv("STAND_IN_VERSION", version, 1);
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
    if (status == TG_ERR_UNSUPPORTED && !getenv("STAND_IN_VERSION"))
        cr_skip_test("%s", tg_last_error());
    ASSERT_OK(status);
    return report;
}
