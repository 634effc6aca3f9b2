/* Holds every op's portable PTX to what ZLUDA implements. */
#include "backends/jit/cache_folder.h"
#include "base/text.h"
#include "harness/cases/format.h"
#include "harness/cases/suite.h"
#include "harness/run/variants.h"

#include <criterion/criterion.h>
#include <regex.h>
#include <stdlib.h>

/* These lists say what is allowed, so that an instruction which is new to our kernels gets looked up. */
static const char *const instructions =
    "^(abs|add|and|bfe|bfi|bra|brev|call|clz|copysign|cos|cvt|cvta|div|ex2|fma|ld|lg2|mad|max|min|mov|mul|"
    "neg|not|"
    "or|popc|prmt|rcp|rem|ret|rsqrt|selp|set|setp|shf|shl|shr|sin|sqrt|st|sub|tanh|trap|xor|"
    "atom(\\.global)?\\.(add|max|min)\\.([su](32|64)|f32)|atom\\.shared\\.add\\.u32|"
    "bar\\.sync|bar\\.warp\\.sync|shfl\\.sync|ldmatrix\\.sync\\.aligned\\.m8n8\\.x[24]|"
    "mma\\.sync\\.aligned\\.m16n8k16\\.row\\.col\\.f32\\.(f16\\.f16|bf16\\.bf16)\\.f32|"
    "cp\\.async\\.(commit_group|wait_group|wait_all))([. \t;]|$)|"
    "^cp\\.async\\.c[ag]\\.shared\\.global \\[[^]]*\\], \\[[^]]*\\], (4|8|16);";
static const char *const registers = "^%((r|rs|rd|f|fd|p)[0-9<]|n?tid\\.|n?ctaid\\.|laneid|SP)";
static const char *const banned_types = "\\.(tf32|e4m3|e5m2)";

static bool matches(const char *pattern, const char *text) {
    static struct {
        const char *pattern;
        regex_t compiled;
    } kept[3], *at;
    for (at = kept; at->pattern && at->pattern != pattern;)
        at++;
    if (!at->pattern)
        cr_assert_eq(regcomp(&at->compiled, at->pattern = pattern, REG_EXTENDED | REG_NOSUB), 0);
    return regexec(&at->compiled, text, 0, NULL, 0) == 0;
}

static bool is_portable(const char *line) {
    line += strspn(line, " \t{");
    if (*line == '@')
        line += strcspn(line, " \t") + 1;
    for (const char *name = line; *line != '/' && (name = strchr(name, '%')); name++)
        if (!matches(registers, name))
            return false;
    /* A call's operands stand on lines of their own, with no blank and no dot. */
    bool is_instruction =
        *line >= 'a' && *line <= 'z' && line[strcspn(line, ". \t,;")] != ',' && strpbrk(line, ". \t;");
    return !is_instruction || (matches(instructions, line) && !matches(banned_types, line));
}

Test(ptx, the_list_refuses_what_zluda_lacks) {
    const char *const *line = TG_LINES(
        "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%f1}, {%r1};",
        "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1}, {%r2};", "\twgmma.fence.sync.aligned;",
        "cp.async.bulk.tensor.2d.shared::cluster.global [%r1], [%rd1];", "mbarrier.init.shared.b64 [%r1], 1;",
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r1], {%r2};", "@!%p1 red.global.add.f32 [%rd1], %f1;",
        "{ fence.proxy.async;", "cp.async.cg.shared.global [%r1], [%rd1], 16, %r2;",
        "cvt.rna.tf32.f32 %r1, %f1;", "mov.u32 %r1, %dynamic_smem_size;", "griddepcontrol.wait;");
    for (; *line; line++)
        cr_expect_not(is_portable(*line), "%s", *line);
    cr_expect(is_portable("\t@%p1 cp.async.cg.shared.global [%r1], [%rd1], 16;"));
}

static void check_ptx(const char *key, const char *problem) {
    tgi_cache_folder folder;
    tgi_cache_file file;
    char *entry = NULL;
    cr_assert(tgi_cache_open(&folder, false) == TG_OK && tgi_cache_read(&folder, key, &entry, &file) == TG_OK,
              "%s", tg_last_error());
    tgi_cache_close(&folder);
    static const char start[] = "\n.target sm_80\n";
    char *ptx = memmem(entry, file.bytes, start, strlen(start)), *line;
    cr_assert_not_null(ptx, "%s: the cache entry is not compute_80 PTX", problem);
    while ((line = strsep(&ptx, "\n")) && is_portable(line))
        continue;
    cr_expect_null(line, "%s: not portable: %s", problem, line);
    free(entry);
}

/* A kernel is compiled once; the tensor cores' paths, which all products share, once for each type. */
static bool is_new_kind(tgh_seen *seen, const tgh_case *item, const tg_launch *launch) {
    char name[256] = "";
    tgi_write(TGI_END_OF(name), "%s", launch->kernel->name);
    if (strcmp(item->op->name, "matmul") == 0)
        tgi_write(TGI_END_OF(name), " %d %d", item->dtype, strstr(tgh_format(item).text, "tf32=1") != NULL);
    else if (launch->map == TG_MAP_MMA && tg_dtype_size(item->dtype) != 2)
        return false;
    return tgh_is_new(seen, tgi_hash_text(0, name));
}

/* Which instructions a kernel takes depends on its type, its tiles and its layout. */
static bool is_new_form(tgh_seen *seen, const tgh_case *item, const tg_launch *launch) {
    bool is_contiguous = item->operand[0].layout == TGH_CONTIGUOUS;
    return tgh_is_new(seen, tgi_hash(tgh_shape_hash(launch), 2 * (uint64_t)item->dtype + is_contiguous));
}

/* Returns how many kernels it has checked. */
static int check_case(const tgh_case *item, const tg_impl *impl, tgh_seen *seen) {
    const char *all = getenv("TILEGYM_TEST_ALL");
    tg_target target;
    tg_plan *plan;
    int checked = 0;
    cr_assert_eq(tg_describe_target("compute_80", &target), TG_OK);
    cr_assert_eq(tgh_plan_for(item, impl, &target, &plan), TG_OK, "%s: %s", tgh_format(item).text,
                 tg_last_error());
    for (size_t step = 0; step < tg_plan_step_count(plan); step++) {
        tg_kernel_report report = {0};
        if (!(all && *all ? is_new_form : is_new_kind)(seen, item, tg_plan_launch(plan, step)))
            continue;
        tg_status status = tg_plan_compile(plan, step, &report);
        if (status == TG_ERR_UNSUPPORTED && !report.is_too_large)
            cr_skip_test("%s", tg_last_error());
        cr_assert_eq(status, TG_OK, "%s: %s", tgh_format(item).text, tg_last_error());
        check_ptx(report.key, tgh_format(item).text);
        checked++;
    }
    tg_plan_destroy(plan);
    return checked;
}

Test(ptx, every_kernel_compiles_to_what_zluda_implements) {
    static tgh_seen seen;
    int checked = 0;
    const tg_op *op;
    for (size_t i = 0; (op = tg_op_at(i)); i++) {
        tgh_cases cases = {0};
        cr_assert_eq(tgh_test_cases(op, false, &cases), TG_OK, "%s", tg_last_error());
        const tg_impl *impl;
        for (size_t j = 0; (impl = tg_impl_at(op, j)); j++)
            for (size_t k = 0; strcmp(impl->backend, "cuda") == 0 && k < cases.count; k++)
                checked += check_case(&cases.at[k], impl, &seen);
        tgh_cases_free(&cases);
    }
    cr_expect_gt(checked, 0);
}
