/* What a cache key covers, and what it leaves out. */
#include "base/sha256.h"
#include "sandbox.h"

SANDBOXED_SUITE(keys);

Test(keys, sha256_gives_the_standards_digests) {
    static const struct {
        const char *piece;
        int repeats;
        const char *digest;
    } examples[] = {
        {"", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
        {"abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
        {"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
         "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"},
        {"aaaaaaaaaa", 100000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        tgi_sha256 hash = tgi_sha256_start();
        for (int turn = 0; turn < examples[i].repeats; turn++)
            tgi_sha256_add(&hash, examples[i].piece, strlen(examples[i].piece));
        char digest[TGI_SHA256_DIGITS + 1];
        tgi_sha256_finish(&hash, digest);
        cr_expect_str_eq(digest, examples[i].digest);
    }
}

static tg_source kernel = {"op/kernel.cc",
                           "\xEF\xBB\xBF#include \"op/helper.h\"\r\n  #  include <tilegym/tile/tile.h>"},
                 helper = {"op/helper.h", "#include \"op/kernel.cc\"\n"}, other = {"other/kernel.cc", "1"},
                 language = {"tilegym/tile/tile.h", "#include <tilegym/tile/cuda/cuda.h>\n"
                                                    "#include <tilegym/tile/cutile/cutile.h>\n"
                                                    "#include <tilegym/tile/host/host.h>\n"},
                 for_cuda = {"tilegym/tile/cuda/cuda.h", "2"},
                 for_cutile = {"tilegym/tile/cutile/cutile.h", "3"},
                 for_host = {"tilegym/tile/host/host.h", "4"};
static const tg_table own = {.sources = (const tg_source *const[]){&kernel, &helper, &other, NULL}};
static const tg_table builtins = {
    .sources = (const tg_source *const[]){&language, &for_cuda, &for_cutile, &for_host, NULL}};

static tgi_jit_request including_kernel(tg_toolchain toolchain) {
    tgi_jit_request request = cuda_request("#include \"op/kernel.cc\"\n");
    request.table = &own;
    request.builtins = &builtins;
    request.toolchain = toolchain;
    return request;
}

static tg_kernel_report key_of(tgi_jit_request request) {
    tg_kernel_report report;
    MUST(tgi_jit_key(&request, &report));
    return report;
}

static bool edit_changes_key(tg_source *source, tg_toolchain toolchain) {
    tg_kernel_report before = key_of(including_kernel(toolchain));
    const char *text = source->text;
    source->text = "edited";
    tg_kernel_report after = key_of(including_kernel(toolchain));
    source->text = text;
    return strcmp(before.key, after.key) != 0;
}

Test(keys, cover_every_file_that_is_reached) {
    cr_expect(edit_changes_key(&kernel, TG_TOOLCHAIN_NVRTC));
    cr_expect(edit_changes_key(&helper, TG_TOOLCHAIN_NVRTC));
    cr_expect(edit_changes_key(&for_cuda, TG_TOOLCHAIN_NVRTC));
    cr_expect(edit_changes_key(&for_cutile, TG_TOOLCHAIN_TILE_IR));
}

Test(keys, leave_out_other_kernels_and_other_targets) {
    cr_expect_not(edit_changes_key(&other, TG_TOOLCHAIN_NVRTC));
    cr_expect_not(edit_changes_key(&for_host, TG_TOOLCHAIN_NVRTC));
    cr_expect_not(edit_changes_key(&for_cutile, TG_TOOLCHAIN_NVRTC));
    cr_expect_not(edit_changes_key(&for_cuda, TG_TOOLCHAIN_TILE_IR));
}

Test(keys, cover_the_source_the_target_and_the_flags) {
    tgi_jit_request request = cuda_request("a"), older = request, tile_ir = request;
    older.arch = 80;
    tile_ir.toolchain = TG_TOOLCHAIN_TILE_IR;
    tg_kernel_report first = key_of(request),
                     others[] = {key_of(cuda_request("b")), key_of(older), key_of(tile_ir)};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        cr_expect_str_neq(first.key, others[i].key);
    setenv("TILEGYM_LINE_INFO", "1", 1);
    tg_kernel_report with_lines = key_of(request);
    cr_expect_str_neq(first.key, with_lines.key);
}
