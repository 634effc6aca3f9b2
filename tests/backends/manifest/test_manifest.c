/* The manifest's reader, its expressions, and which calls a kernel takes. No test launches a cubin. */
#include "backends/manifest/manifest.h"
#include "base/cjson.h"
#include "base/files.h"
#include "base/text.h"

#include <cjson/cJSON.h>
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AS_IN_ITS_HEADER(result, name, parameters)                                                           \
    _Static_assert(__builtin_types_compatible_p(__typeof__(cJSON_##name), result parameters), #name);
TGI_CJSON_FUNCTIONS(AS_IN_ITS_HEADER)

static const char valid[] =
#include "rms_norm.inc"
    ;

static char folder[] = "/tmp/tilegym-manifest-XXXXXX", path[PATH_MAX];

static void write_file(const char *name, const char *head, int head_length, const char *middle,
                       const char *tail) {
    tgi_format(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fprintf(file, "%.*s%s%s", head_length, head, middle, tail) >= 0 && fclose(file) == 0);
}

static void set_up(void) {
    cr_assert(mkdtemp(folder));
    write_file("kernel.cubin", "", 0, "abc", "");
}

static void tear_down(void) { tgi_remove_folder(folder); }

TestSuite(manifest, .init = set_up, .fini = tear_down);

/* Loads the valid manifest, with the first `old` in it replaced. */
static tg_status load(const char *old, const char *replacement) {
    const char *place = strstr(valid, old);
    cr_assert(place, "no %s in the manifest", old);
    write_file("manifest.json", valid, (int)(place - valid), replacement, place + strlen(old));
    return tg_load_plugin(path);
}

#define EXPECT_ERROR(result, status, text)                                                                   \
    do {                                                                                                     \
        cr_expect_eq(result, status, "for %s: %s", text, tg_last_error());                                   \
        cr_expect(strstr(tg_last_error(), text), "no \"%s\" in: %s", text, tg_last_error());                 \
    } while (0)

Test(manifest, a_fault_is_refused_by_the_name_of_its_field) {
    static const char *const faults[][3] = {
        {"\"op\":", "\"op\"", "not valid JSON, at line 3"},
        {"manifest\": 1", "manifest\": 2, \"new\": 0",
         "tilegym_manifest: expected an integer from 1 to 1, but it is 2"},
        {"\"rms_norm\"", "\"rms_nrom\"", "op: unknown op"},
        {"\"imported\"", "\"a b\"", "backend: \"a b\""},
        {"\"imported\"", "\"reference\"", "backend: "},
        {"\"priority\": 0,", "", "priority: expected a number, but it is missing"},
        {"\"priority\": 0", "\"priority\": 0, \"priority\": 1", "priority: it is given twice"},
        {"false", "0", "in_place: expected true or false, but it is a number"},
        {"\"kernels\": [", "\"kernels\": [7, ", "kernels[0]: expected an object"},
        {"\"threads\"", "\"thraeds\"", "kernels[0].thraeds: unknown field"},
        {"128", "1025", "kernels[0].threads: expected an integer from 1 to 1024"},
        {"128", "1.5", "kernels[0].threads"},
        {"kernel.cubin", "../kernel.cubin", "kernels[0].cubin: \"../kernel.cubin\" must name a file beside"},
        {"kernel.cubin", "absent.cubin", "kernels[0].cubin: cannot read"},
        {"ba78", "0000", "kernels[0].sha256: "},
        {"\"y\": {", "\"rstd\": {", "kernels[0].operands.y: expected an object, but it is missing"},
        {"\"threads\"", "\"a\\\"b\"", "kernels[0].a\"b: unknown field"},
        {"\"y\": {", "\"z\": {", "kernels[0].operands.z: unknown field"},
        {"f16", "half", "kernels[0].operands.x.dtype"},
        {"\"rank\": 2", "\"rank\": 1", "kernels[0].operands.x.rank: expected an integer from 2 to 8"},
        {"N <= 4096", "M <= 4096",
         "kernels[0].requires[0]: \"M <= 4096\": expected a number, a bound operand"},
        {"N <= 4096", "weight.size", "kernels[0].requires[0]"},
        {"N <= 4096", "0 < N < 9", "do not chain"},
        {"N <= 4096", "N 4096", "expected an operator"},
        {"N <= 4096", "eps > 0", "eps may change from run to run"},
        {"N <= 4096", "((((((((((((((((((((((((((((((((((((1", "nests more than"},
        {"x.shape[0]", "x.shape[2]",
         "kernels[0].grid[0]: \"cdiv(x.shape[2], 4)\": an operand of rank 2 has no axis 2"},
        {"\"grid\": [", "\"grid\": [\"1\", \"1\", ",
         "kernels[0].grid: expected 1 to 3 elements, but it has 4"},
        {"\"value\": \"y\"", "\"value\": \"rstd\"", "kernels[0].arguments[1].value"},
        {"i32", "int", "kernels[0].arguments[2].type"},
        {"\"null\"", "\"null\", \"value\": \"0\"", "kernels[0].arguments[6].value"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        EXPECT_ERROR(load(faults[i][0], faults[i][1]), TG_ERR_PLUGIN, faults[i][2]);
    cr_expect_neq(tg_backend_list_check("imported"), TG_OK, "a refused manifest registers nothing");
    EXPECT_ERROR(tg_load_plugin("/absent/manifest.json"), TG_ERR_PLUGIN, "cannot be read");
}

Test(manifest, a_huge_or_endless_file_is_refused_unread, .timeout = 60) {
    cr_assert(chdir(folder) == 0 && truncate("kernel.cubin", (off_t)8 << 30) == 0);
    EXPECT_ERROR(load("", ""), TG_ERR_PLUGIN, "kernel.cubin: it is over the limit of 256 MB");
    cr_assert_eq(truncate("manifest.json", (off_t)8 << 30), 0);
    EXPECT_ERROR(tg_load_plugin("manifest.json"), TG_ERR_PLUGIN, "over the limit of 16 MB");
    cr_assert(mkfifo("pipe.json", 0600) == 0 && mkfifo("pipe.so", 0600) == 0 &&
              symlink("/dev/zero", "zero.json") == 0);
    for (const char *const *name = TG_LINES("pipe.json", "pipe.so", "zero.json"); *name; name++)
        EXPECT_ERROR(tg_load_plugin(*name), TG_ERR_PLUGIN, "not a plain file");
    EXPECT_ERROR(load("kernel.cubin", "pipe.so"), TG_ERR_PLUGIN, "not a plain file");
}

Test(manifest, loading_twice_does_nothing_but_a_rival_is_refused) {
    cr_assert_eq(load("", ""), TG_OK, "%s", tg_last_error());
    cr_expect_eq(load("", ""), TG_OK, "%s", tg_last_error());
    EXPECT_ERROR(load("4096", "2048"), TG_ERR_PLUGIN, "imported");
}

Test(manifest, expressions_compute_as_python_does) {
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"2 + 3 * 4 - 1 - 1", 12},
        {"-7 // 2", -4},
        {"-7 % 3", 2},
        {"7 % -3", -2},
        {"7 / 2", 3.5},
        {"cdiv(N, 3)", 4},
        {"cdiv(9, 3)", 3},
        {"min(N, 3) * max(1, sm_count)", 396},
        {"sqrt(2.25e2)", 15},
        {"25e-2 + eps", 0.75},
        {"1 or 0 and 0", 1},
        {"N >= 10 and N != 9", 1},
        {"x.size", 30},
        {"x.span", 42},
        {"x.stride[0] // x.shape[0]", 5},
        {"1 // 0", NAN},
        {"1 % 0 == 0", NAN},
    };
    tg_problem problem = {.dim = {10}, .attr = {{.f = 0.5}}};
    cr_assert_eq(tg_op_find("rms_norm", &problem.op), TG_OK);
    tg_tensor operands[TGI_BOUND_SLOTS] = {{.dtype = TG_F16, .rank = 2, .shape = {3, 10}, .stride = {16, 1}}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tgi_result result;
        cr_assert_eq(tgi_evaluate(cases[i].text, &(tgi_scope){&problem, operands, 132}, &result), TG_OK,
                     "%s: %s", cases[i].text, tg_last_error());
        cr_expect(result.value == cases[i].value || (isnan(result.value) && isnan(cases[i].value)),
                  "%s is %g", cases[i].text, result.value);
    }
}

/* ---- Planning, for a described GPU ---- */

static _Alignas(16) char memory[32];
static size_t workspace_size;

static tg_tensor rows(tg_dtype dtype, int64_t outer, int64_t inner, int64_t cols) {
    return tg_view(memory, dtype, TG_CUDA(0), 3, (int64_t[]){outer, inner, cols});
}

static tg_status describe(const char *op, tg_call call, const char *arch) {
    tg_target target;
    tg_plan *plan = NULL;
    call.backend = "imported";
    cr_assert_eq(tg_describe_target(arch, &target), TG_OK);
    tg_status status = tg_plan_describe(op, &call, &target, &plan);
    workspace_size = plan ? tg_plan_workspace_size(plan) : 0;
    tg_plan_destroy(plan);
    return status;
}

static tg_status normalize(tg_tensor x, const tg_tensor *weight, const char *arch) {
    tg_tensor y = tg_view(memory + 16, x.dtype, x.device, x.rank, x.shape);
    return describe("rms_norm", (tg_call){.in = {&x, weight}, .out = {&y}}, arch);
}

Test(manifest, leading_axes_are_joined_or_added) {
    cr_assert_eq(load("", ""), TG_OK, "%s", tg_last_error());
    cr_expect_eq(normalize(rows(TG_F16, 3, 7, 64), NULL, "sm_90"), TG_OK, "%s", tg_last_error());
    cr_expect_eq(workspace_size, (size_t)6 * 2 * 256, "scratch for a grid of cdiv(21, 4) by 2");
    cr_expect_eq(normalize(tg_view(memory, TG_F16, TG_CUDA(0), 1, (int64_t[]){64}), NULL, "sm_90"), TG_OK);
    cr_expect_eq(workspace_size, (size_t)2 * 256);
}

Test(manifest, a_call_that_breaks_an_assumption_is_declined) {
    cr_assert_eq(load("", ""), TG_OK, "%s", tg_last_error());
    const tg_tensor x = rows(TG_F16, 3, 7, 64),
                    weight = tg_view(memory, TG_F16, TG_CUDA(0), 1, (int64_t[]){64});
    tg_tensor offset = x, gapped = x, wide = rows(TG_F16, 1, 2, 64);
    offset.data = memory + 2;
    gapped.stride[0] += 64;
    wide.stride[1] = INT64_C(1) << 31;
    const tg_status declined = TG_ERR_UNSUPPORTED;
    EXPECT_ERROR(normalize(x, NULL, "sm_80"), declined, "compiled for sm_90, and this is sm_80");
    EXPECT_ERROR(normalize(rows(TG_F32, 3, 7, 64), NULL, "sm_90"), declined, "x is f32");
    EXPECT_ERROR(normalize(x, &weight, "sm_90"), declined,
                 "weight is f16, and the kernel was compiled with it left out");
    EXPECT_ERROR(normalize(offset, NULL, "sm_90"), declined, "x is aligned to 2 bytes");
    EXPECT_ERROR(normalize(gapped, NULL, "sm_90"), declined, "cannot be joined");
    EXPECT_ERROR(normalize(rows(TG_F16, 3, 7, 4097), NULL, "sm_90"), declined, "assumes N <= 4096");
    EXPECT_ERROR(normalize(wide, NULL, "sm_90"), declined, "x.stride[0] is 2147483648");
}
