/* Each test works in a new folder, which stands for all of NVIDIA's libraries and starts with none. */
#include "base/files.h"
#include "harness/results/json.h"
#include "harness/results/output_file.h"
#include "support/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <tilegym/op.h>
#include <unistd.h>

static char folder[] = "/tmp/tilegym-test-XXXXXX";
static cJSON *report;

static void enter(void) {
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    const char *const *name = TG_LINES("TILEGYM_NVRTC_PATH", "TILEGYM_CUBLAS_PATH", "TILEGYM_CUSPARSE_PATH",
                                       "TILEGYM_CUFFT_PATH", "TILEGYM_CUDNN_PATH", "TILEGYM_CACHE_DIR");
    for (; *name; name++)
        setenv(*name, folder, 1);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    unsetenv("TILEGYM_DEVICE");
}

static void leave(void) {
    cJSON_Delete(report);
    tgi_remove_folder(folder);
}

TestSuite(doctor, .init = enter, .fini = leave, .timeout = 120);

static void install(const char *file, const char *variable, const char *behaviour) {
    unlink(file);
    cr_assert_eq(symlink(beside_program("../lib/libstand_in_library.so"), file), 0);
    setenv(variable, behaviour, 1);
}

static void examine(const char *options, int status) {
    const program_result *result = run_program("tilegym doctor --json%s", options);
    EXPECT_STATUS(result, status);
    cJSON_Delete(report);
    report = cJSON_ParseWithOpts(result->output, NULL, true);
    cr_assert_not_null(report, "not JSON:\n%s", result->output);
}

static const cJSON *expect_row(const char *name, const char *status, const char *detail) {
    const cJSON *row = cJSON_GetObjectItem(report, "probes")->child;
    while (row && strcmp(tgh_json_text(row, "name"), name) != 0)
        row = row->next;
    cr_assert_not_null(row, "no row for %s", name);
    const char *said = tgh_json_text(row, "detail");
    cr_expect_str_eq(tgh_json_text(row, "status"), status, "%s is %s: %s", name, tgh_json_text(row, "status"),
                     said);
    cr_expect(strstr(said, detail), "%s: no \"%s\" in: %s", name, detail, said);
    if (strcmp(status, "failed") == 0 || strcmp(status, "missing") == 0)
        cr_expect_not_null(tgh_json_text(row, "remedy"), "%s has no remedy", name);
    return row;
}

Test(doctor, a_machine_with_no_gpu_and_no_library_has_no_failure) {
    examine("", 0);
    expect_row("cpu", "passed", "usable");
    expect_row("kernel", "untested", "no usable GPU");
    expect_row("cuda", "untested", "no usable GPU");
    expect_row("cuDNN", "missing", "libcudnn.so.9");
    cr_expect_eq(cJSON_GetArraySize(cJSON_GetObjectItem(report, "gpus")), 0);
    cr_expect_null(cJSON_GetObjectItem(report, "workload"));
}

Test(doctor, names_a_missing_an_old_a_crashing_and_a_hanging_library) {
    install("libnvrtc.so.11.2", "STAND_IN_NVRTC", "11");
    install("libcublas.so.13", "STAND_IN_CUBLAS", "13");
    install("libcusparse.so.11", "STAND_IN_CUSPARSE", "11");
    install("libcufft.so.12", "STAND_IN_CUFFT", "crash");
    install("libcudnn.so.9", "STAND_IN_CUDNN", "hang");
    examine(" --timeout 5", 1);
    expect_row("cuBLASLt", "missing", "found no libcublasLt.so.13");
    expect_row("NVRTC", "failed", "too old");
    cr_expect_str_eq(tgh_json_text(expect_row("cuSPARSE", "failed", "too old"), "version"), "11.1.2");
    const cJSON *crashed = expect_row("cuFFT", "failed", "crashed (Aborted) while giving its version");
    cr_expect(strstr(tgh_json_text(crashed, "path"), "/libstand_in_library.so"));
    expect_row("cuDNN", "failed", "did not finish in 5 s");
    expect_row("cuBLAS", "untested", "it loads");
}

Test(doctor, a_backend_with_no_matmul_is_tried_on_a_decoding_step) {
    setenv("TILEGYM_PLUGINS", beside_program("../lib/libdoctor_decoders.so"), 1);
    examine("", 1);
    expect_row("right_decoder", "passed", "verified a bf16 decoding step");
    expect_row("wrong_decoder", "failed", "element 5 is");
}

Test(doctor, a_misnamed_device_is_a_failure) {
    setenv("TILEGYM_DEVICE", "gpu", 1);
    examine("", 1);
    expect_row("default device", "failed", "expected cpu or cuda:N");
}

Test(doctor, finds_cublas_beside_a_named_cublas_lt) {
    install("libcublas.so.13", "STAND_IN_CUBLAS", "13");
    cr_assert_eq(tgh_replace_file("libcublasLt.so.13", "text"), TG_OK);
    setenv("TILEGYM_CUBLAS_PATH", "libcublasLt.so.13", 1);
    examine("", 1);
    expect_row("cuBLAS", "untested", "it loads");
}

Test(doctor, a_library_that_is_there_and_does_not_load_is_not_missing) {
    cr_assert_eq(tgh_replace_file("libcudnn.so.9", "text"), TG_OK);
    examine("", 1);
    expect_row("cuDNN", "failed", "libcudnn.so.9: file too short");
}

#ifdef TILEGYM_HAS_CUDA
static void expect_driver(const char *version, const char *start, const char *status, const char *detail) {
    install("libcuda.so.1", "STAND_IN_DRIVER", version);
    setenv("STAND_IN_INIT", start, 1);
    setenv("LD_LIBRARY_PATH", folder, 1);
    examine("", strcmp(status, "failed") == 0);
    expect_row("driver", status, detail);
    expect_row("cuda", "untested", "no usable GPU");
    expect_row("cpu", "passed", "usable");
}

Test(doctor, tells_a_drivers_faults_apart) {
    expect_driver("11", "0", "failed", "too old");
    expect_driver("99", "crash", "failed", "crashed (Aborted) while in cuInit");
    expect_driver("99", "803", "failed", "CUDA error 803");
    expect_driver("99", "100", "missing", "it finds no GPU");
}
#endif

Test(doctor, a_bundle_has_logs_and_no_secrets) {
    install("libcufft.so.12", "STAND_IN_CUFFT", "crash");
    setenv("HF_TOKEN", "hush-hush", 1);
    setenv("TILEGYM_PASSWORD", "hush-hush", 1);
    const program_result *result = run_program("tilegym doctor --bundle bundle.json");
    EXPECT_OUTPUT(result, "FAILED    cuFFT");
    char *text;
    size_t size;
    cr_assert_eq(tgh_json_load("bundle.json", &text, &size), TG_OK, "%s", tg_last_error());
    cr_expect_eq(tgh_json_parse(text, size, &report), TG_OK);
    cr_expect(memmem(text, size, "reads STAND_IN_CUFFT", strlen("reads STAND_IN_CUFFT")));
    cr_expect_str_eq(tgh_json_text(cJSON_GetObjectItem(report, "environment"), "TILEGYM_CUFFT_PATH"), folder);
    cr_expect_null(memmem(text, size, "hush", strlen("hush")));
    free(text);
}

Test(doctor, verify_reports_what_changed_came_and_went) {
    install("libcufft.so.12", "STAND_IN_CUFFT", "11");
    install("libcudnn.so.9", "STAND_IN_CUDNN", "9");
    examine(" --lock stack.json", 0);
    examine(" --verify stack.json", 0);
    install("libcufft.so.12", "STAND_IN_CUFFT", "12");
    install("libcublas.so.13", "STAND_IN_CUBLAS", "13");
    unlink("libcudnn.so.9");
    const program_result *result = run_program("tilegym doctor --verify stack.json");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(
        result, "Drift from stack.json\n  cuFFT was 11.1.2, and is 12.1.2\n  cuDNN was 9.1.2, and is absent\n"
                "  cuBLAS was absent, and is 13.1.2\n");
}

/* Every later release must read this file, and keep its names and spellings, so it never changes. */
Test(doctor, a_lock_file_of_version_1_still_opens) {
    install("libcublas.so.13", "STAND_IN_CUBLAS", "13");
    install("libcuda.so.1", "STAND_IN_DRIVER", "11");
    setenv("LD_LIBRARY_PATH", folder, 1);
    cr_assert_eq(symlink(FIXTURES "/lock_1.json", "stack.json"), 0);
    const program_result *result = run_program("tilegym doctor --verify stack.json");
    EXPECT_STATUS(result, 1);
    EXPECT_OUTPUT(result, "  driver was 580.82.07, CUDA 13.0, and is ");
    EXPECT_OUTPUT(result, "  NVRTC was 13.0, and is absent\n"
                          "  cuBLAS was 13.1.0, and is 13.1.2\n"
                          "  cuBLASLt was 13.1.0, and is absent\n"
                          "  cuSPARSE was 12.6.3, and is absent\n"
                          "  cuFFT was 12.0.0, and is absent\n"
                          "  cuDNN was 9.19.0, and is absent\n"
                          "  cuda:0 was NVIDIA H100 80GB HBM3, compute capability 9.0, and is absent\n");
    cr_expect_null(strstr(result->output, "was absent"), "%s", result->output);
}

static void expect_refusal(const char *options, int status, const char *message) {
    const program_result *result = run_program("tilegym doctor %s", options);
    EXPECT_STATUS(result, status);
    EXPECT_OUTPUT(result, message);
}

static void expect_bad_lock(const char *text, const char *message) {
    cr_assert_eq(tgh_replace_file("bad.json", text), TG_OK);
    expect_refusal("--verify bad.json", 1, message);
}

Test(doctor, bad_input_gets_a_clear_error) {
    expect_refusal("--timeout 0", 2, "got \"0\"");
    expect_refusal("everything", 2, "got \"everything\"");
    expect_refusal("--verify absent.json", 1, "absent.json: ");
    expect_refusal("--lock no/folder.json", 1, "cannot write no/folder.json");
    expect_bad_lock("{", "bad.json: ");
    expect_bad_lock("{\"format\": \"tilegym-doctor\"}", "not a lock file");
    expect_bad_lock("{\"format\": \"tilegym-lock\", \"version\": 2}", "it has version 2");
    expect_bad_lock("{\"format\": \"tilegym-lock\", \"version\": \"1\"}", "\"version\" is not the number 1");
    expect_bad_lock("driver 580", "bad.json: it is not a JSON object");
    expect_bad_lock("{\"format\": \"tilegym-lock\", \"version\": 1, \"stack\": {\"cuFFT\": 12}}",
                    "\"cuFFT\" is not a string");
}
