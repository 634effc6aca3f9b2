/* The tile language stays a subset of CUDA Tile C++. These need the real tools. */
#include "harness/variants.h"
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

/* Compiles the first variant of each kernel that the op's tests plan. */
static void compile_kernels(const tg_op *op, const tg_impl *impl, const char *arch) {
    tgh_cases cases = {0};
    tgh_compilation compilation = {.impl = impl, .arch = arch};
    ASSERT_OK(tgh_test_cases(op, false, &cases));
    for (const tgh_case *item = cases.at; item < cases.at + cases.count; item++) {
        tgh_outcome outcome = tgh_compile_case(&compilation, item);
        cr_assert(outcome == TGH_PASSED || outcome == TGH_DECLINED, "%s: %s", tgh_format(item).text,
                  tg_last_error());
    }
    cr_expect_gt(compilation.compiled, 0, "%s planned no kernel of %s", impl->backend, op->name);
    tgh_cases_free(&cases);
}

static void compile_every_op(const char *arch) {
    need_tools();
    const tg_op *op;
    const tg_impl *impl;
    for (size_t i = 0; (op = tg_op_at(i)); i++)
        for (size_t j = 0; (impl = tg_impl_at(op, j)); j++)
            if (impl->toolchain == TG_TOOLCHAIN_TILE_IR)
                compile_kernels(op, impl, arch);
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
