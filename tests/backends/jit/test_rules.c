/* What a kernel's author is told of a rule that a GPU's compiler enforces. */
#include "base/text.h"
#include "sandbox.h"

/* The body is line 5 of the kernel's file. */
static tg_status build_kernel(tg_toolchain toolchain, const char *body) {
    char text[1024];
    tgi_format(text, sizeof text,
               "#include <tilegym/tile/tile.h>\n"
               "using namespace tile;\n"
               "template <int R, int C> TILE_FN auto twice(const Tile<float, R, C> &x) { return x * 2.0f; }\n"
               "template <int N> TILE_FN void kernel(View x) {\n"
               "    %s\n"
               "}\n",
               body);
    const tg_source file = {"op/op_tile.cc", text};
    tgi_jit_request request = cuda_request(
        "#define TILE_MAP 1\n#define TILE_THREADS 32\n#define TILE_THREADS_PER_ROW 32\n#define TILE_RUN 1\n"
        "#define TILE_PRODUCER_THREADS 0\n#define TILE_CLUSTER 1\n#define TILE_REPLAY 0\n#define "
        "TILE_ROWS_FIT 0\n"
        "#include \"op/op_tile.cc\"\n"
        "TILE_ENTRY k(e4m3 *x, Index n) { kernel<8>(make_view<e4m3, Order::rows, false>(x, n, n, n, 1)); "
        "}\n");
    request.table = &(tg_table){.sources = (const tg_source *const[]){&file, NULL}};
    request.builtins = tg_table_at(0);
    request.toolchain = toolchain;
    return try_build(request, NULL);
}

static void expect_rule(tg_toolchain toolchain, const char *body, tg_status status, const char *words) {
    tg_status got = build_kernel(toolchain, body);
    if (strstr(tg_last_error(), "compiling needs"))
        cr_skip_test("%s", tg_last_error());
    cr_expect_eq(got, status, "%s: %s", body, tg_last_error());
    EXPECT_CONTAINS(tg_last_error(), "op/op_tile.cc:5: ");
    EXPECT_CONTAINS(tg_last_error(), words);
    cr_expect_null(strchr(tg_last_error(), '\n'), "%s", tg_last_error());
}

Test(rules, cuda_names_the_line_and_the_remedy) {
    expect_rule(TG_TOOLCHAIN_NVRTC, "atomic_add(x, 0, 0, zeros<N, N>());", TG_ERR_COMPILE,
                "needs a view of f32");
    expect_rule(TG_TOOLCHAIN_NVRTC, "if (zeros<N, N>() > 0.0f) return;", TG_ERR_COMPILE, "use select");
}

Test(rules, cutile_declines_what_its_compiler_lacks) {
    const tg_toolchain cutile = TG_TOOLCHAIN_TILE_IR;
    expect_rule(cutile, "store(x, 0, 0, load<N, 3>(x, 0, 0));", TG_ERR_UNSUPPORTED, "not powers of two");
    expect_rule(cutile, "Tile<float, N, 3> odd;", TG_ERR_UNSUPPORTED, "not powers of two");
    expect_rule(cutile, "store(x, 0, 0, twice(zeros<N, N>()));", TG_ERR_UNSUPPORTED,
                "write template <auto ROWS");
    expect_rule(cutile, "atomic_max(x, 0, 0, zeros<N, N>());", TG_ERR_UNSUPPORTED, "no atomics on");
}
