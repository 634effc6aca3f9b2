/* The tile language stays a subset of CUDA Tile C++. These need the real tools. */
#include "harness/operands.h"
#include "sandbox.h"

#include <fcntl.h>

/* Keeps the caller's cache, so that a second run compiles only what has changed. */
TestSuite(cutile, .timeout = 900);

static void need_tools(void) {
    tgi_jit_request request = cuda_request("#error");
    request.toolchain = TG_TOOLCHAIN_TILE_IR;
    if (try_build(request, NULL) == TG_ERR_UNSUPPORTED)
        cr_skip_test("%s", tg_last_error());
}

typedef struct kernel_set {
    const tg_kernel *at[64];
    size_t count;
} kernel_set;

static bool add_if_new(kernel_set *set, const tg_kernel *kernel) {
    for (size_t i = 0; i < set->count; i++)
        if (set->at[i] == kernel)
            return false;
    cr_assert_lt(set->count, sizeof set->at / sizeof *set->at);
    set->at[set->count++] = kernel;
    return true;
}

/* Compiles the first variant of each kernel that the op's tests plan. */
static void compile_kernels(const tg_op *op, const char *backend, const tg_target *target) {
    tgh_cases cases = {0};
    kernel_set seen = {0};
    ASSERT_OK(tgh_test_cases(op, false, &cases));
    for (const tgh_case *item = cases.at; item < cases.at + cases.count; item++) {
        tgh_call described;
        tg_plan *plan = NULL;
        ASSERT_OK(tgh_describe(item, TG_CUDA(0), &described));
        described.call.backend = backend;
        tg_status status = tg_plan_describe(op->name, &described.call, target, &plan);
        cr_assert(status == TG_OK || status == TG_ERR_UNSUPPORTED, "%s", tg_last_error());
        for (size_t step = 0; plan && step < tg_plan_step_count(plan); step++) {
            const tg_launch *launch = tg_plan_launch(plan, step);
            tg_kernel_report report;
            if (launch && tg_plan_kernel_key(plan, step, &report) == TG_OK &&
                add_if_new(&seen, launch->kernel))
                cr_expect_eq(tg_plan_compile(plan, step, &report), TG_OK, "%s", tg_last_error());
        }
        tg_plan_destroy(plan);
    }
    cr_expect_gt(seen.count, 0, "%s planned no kernel of %s", backend, op->name);
    tgh_cases_free(&cases);
}

static void compile_every_op(const char *arch) {
    need_tools();
    tg_target target;
    ASSERT_OK(tg_describe_target(arch, &target));
    const tg_op *op;
    const tg_impl *impl;
    for (size_t i = 0; (op = tg_op_at(i)); i++)
        for (size_t j = 0; (impl = tg_impl_at(op, j)); j++)
            if (impl->toolchain == TG_TOOLCHAIN_TILE_IR)
                compile_kernels(op, impl->backend, &target);
}

Test(cutile, every_kernel_compiles_for_sm_80) { compile_every_op("sm_80"); }
Test(cutile, every_kernel_compiles_for_sm_90) { compile_every_op("sm_90a"); }
Test(cutile, every_kernel_compiles_for_sm_100) { compile_every_op("sm_100"); }

Test(cutile, the_whole_language_compiles) {
    need_tools();
    size_t size;
    int file = open(FIXTURES "/whole_language.cu", O_RDONLY);
    char *source = tgi_read_all(file, &size);
    cr_assert_not_null(source);
    tgi_jit_request request = cuda_request(source);
    request.builtins = tg_table_at(0);
    request.toolchain = TG_TOOLCHAIN_TILE_IR;
    ASSERT_OK(try_build(request, NULL));
    free(source);
    close(file);
}
