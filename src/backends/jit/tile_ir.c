#include "backends/jit/tile_ir.h"

#include "backends/elf.h"
#include "backends/jit/nvrtc.h"
#include "base/files.h"
#include "base/libraries/loader.h"
#include "base/log.h"
#include "base/programs/process.h"
#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_CUBIN = 1 << 28 };

static struct {
    tgi_nvrtc nvrtc;
    char toolkit[PATH_MAX], tileiras[PATH_MAX];
    char version[32]; /* of tileiras: "13.3.36" */
    char why_missing[4096];
} tools;

static double time_limit(void) { return tgi_compiler_time_limit("TILEGYM_TILEIRAS_TIMEOUT"); }

/* ---- Finding the tools ---- */

/* NVRTC lies in a toolkit's lib, lib64, targets/PLATFORM/lib or bin/PLATFORM, and tileiras in its bin. */
static bool locate_tileiras(const char *nvrtc_folder) {
    tgi_format(tools.toolkit, sizeof tools.toolkit, "%s", nvrtc_folder);
    tgi_path_up(tools.toolkit);
    if (strcmp(tgi_last_part(tools.toolkit), "bin") == 0)
        tgi_path_up(tools.toolkit);
    char *targets = strstr(tools.toolkit, "/targets/");
    if (targets && !strchr(targets + strlen("/targets/"), '/'))
        *targets = '\0';
    return tgi_format(tools.tileiras, sizeof tools.tileiras, "%s/bin/tileiras" TGI_PROGRAM_SUFFIX,
                      tools.toolkit) &&
           tgi_exists(tools.tileiras);
}

/* Tile IR is read by a tileiras of the release that wrote it, or a later one. */
static tg_status check_tileiras_version(void) {
    tgi_process process = {.arguments = TG_LINES(tools.tileiras, "--version"), .time_limit = time_limit()};
    tg_status status = tgi_process_run(&process);
    const char *version = status == TG_OK ? strstr(process.log, ", V") : NULL;
    if (version) {
        version += strlen(", V");
        tgi_format(tools.version, sizeof tools.version, "%.*s", (int)strspn(version, "0123456789."), version);
    } else if (status == TG_OK) {
        status = tg_fail(TG_ERR_UNSUPPORTED, "%s does not tell its version", tools.tileiras);
    }
    tgi_process_release(&process);
    if (status != TG_OK)
        return TG_ERR_UNSUPPORTED;
    char *dot = NULL;
    long major = strtol(tools.version, &dot, 10), minor = *dot ? strtol(dot + 1, NULL, 10) : 0;
    if (TGI_RELEASE(major, minor) < TGI_RELEASE(tools.nvrtc.major, tools.nvrtc.minor))
        return tg_fail(TG_ERR_UNSUPPORTED, "found tileiras %s in %s/bin, where NVRTC %d.%d needs one as new",
                       tools.version, tools.toolkit, tools.nvrtc.major, tools.nvrtc.minor);
    tgi_log("using %s and tileiras %s in %s/bin", tools.nvrtc.path, tools.version, tools.toolkit);
    return TG_OK;
}

static tg_status accept_tools(void *library, const char *folder, void *nvrtc) {
    if (tgi_nvrtc_identify(library, TGI_RELEASE(13, 3), nvrtc) != TG_OK)
        return TG_ERR_UNSUPPORTED;
    if (!locate_tileiras(folder))
        return tg_fail(TG_ERR_UNSUPPORTED, "found NVRTC %d.%d, but no %s", tools.nvrtc.major,
                       tools.nvrtc.minor, tools.tileiras);
    return check_tileiras_version();
}

static void find_tools(void) {
    tgi_library_search search = {.title = "NVRTC and tileiras 13.3 or later",
                                 .variable = "TILEGYM_CUTILE_PATH",
                                 .files = TG_LINES(TGI_NVRTC_FILES),
                                 .wheel = "cuda_nvrtc",
                                 .accept = accept_tools,
                                 .context = &tools.nvrtc};
    if (tgi_library_find(&search) != TG_OK)
        tgi_format(tools.why_missing, sizeof tools.why_missing, "%s", tg_last_error());
}

bool tgi_has_tile_ir_tools(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_tools);
    return !tools.why_missing[0];
}

/* ---- Running tileiras, in a folder of its own ---- */

static bool read_cubin(const char *path, tgi_cubin *cubin) {
    char *image = NULL;
    if (tgi_read_file(path, LARGEST_CUBIN, &image, &cubin->size) != TG_OK)
        return false;
    free(cubin->image);
    cubin->image = image;
    return tgi_is_elf(image, cubin->size);
}

/* A struct that the compiler cannot keep in registers comes from the device's malloc. Some threads then write
 * its bytes and all read them, with no barrier between. */
static bool uses_the_heap(const tgi_cubin *cubin) {
    static const char symbol[] = "__cuda_syscall_aligned_malloc";
    return memmem(cubin->image, cubin->size, symbol, sizeof symbol) != NULL;
}

static tg_status take_cubin(const tgi_jit_request *request, tg_status status, const char *log,
                            const char *output, tgi_cubin *code) {
    if (status == TG_ERR_COMPILE && strstr(log, "--gpu-name option"))
        return tg_fail(TG_ERR_UNSUPPORTED,
                       "tileiras %s cannot compile for sm_%d: `%s --help` lists what it can", tools.version,
                       request->arch, tools.tileiras);
    if (status == TG_OK && !read_cubin(output, code))
        status = tg_fail(TG_ERR_COMPILE, "%s wrote no cubin\n%s", tools.tileiras, log);
    if (status == TG_ERR_COMPILE)
        return tg_fail(status, "%s does not compile for sm_%d with tileiras %s: %s", request->label,
                       request->arch, tools.version, tg_last_error());
    if (status == TG_OK && uses_the_heap(code))
        return tg_fail(TG_ERR_UNSUPPORTED,
                       "%s keeps a struct on the GPU's heap, where tileiras %s lets threads race on it. "
                       "Capture views and other structs by value, as in [&, view]; return a struct from one "
                       "place only; and do not choose one with ?: (see docs/cutile.md)",
                       request->label, tools.version);
    if (status == TG_OK && log[0])
        tgi_log("tileiras says of %s:\n%s", request->label, log);
    return status;
}

/* Replaces the Tile IR in `code` with its cubin. */
static tg_status assemble(const tgi_unit *unit, const char *folder, tgi_cubin *code) {
    enum { ROOM = PATH_MAX + 32 };
    const tgi_jit_request *request = unit->request;
    char input[ROOM], output[ROOM], temporaries[ROOM], toolkit[ROOM], target[32];
    tgi_format(input, ROOM, "%s/kernel.tileir", folder);
    tgi_format(output, ROOM, "%s/kernel.cubin", folder);
    tgi_format(temporaries, ROOM, TGI_TEMPORARY_VARIABLE "=%s", folder);
    tgi_format(toolkit, ROOM, "CUDA_HOME=%s", tools.toolkit); /* or it may take another release's ptxas */
    tgi_format(target, sizeof target, "--gpu-name=sm_%d", request->arch);
    TG_TRY(tgi_write_file(input, code->image, code->size));

    tgi_process process = {.arguments = TG_LINES(tools.tileiras, target, "-o", output, input,
                                                 unit->line_info ? "--lineinfo" : NULL),
                           .settings = TG_LINES(temporaries, toolkit),
                           .time_limit = time_limit()};
    tg_status status = tgi_process_run(&process);
    status = take_cubin(request, status, process.log, output, code);
    tgi_process_release(&process);
    return status;
}

static tg_status assemble_in_new_folder(const tgi_unit *unit, tgi_cubin *code) {
    char folder[PATH_MAX];
    TG_TRY(tgi_make_temporary_folder(folder));
    tg_status status = assemble(unit, folder, code);
    tgi_remove_folder(folder);
    return status;
}

tg_status tgi_compile_tile_ir(const tgi_unit *unit, tgi_compiled *compiled) {
    if (unit->request->arch < 80)
        return tg_fail(TG_ERR_UNSUPPORTED, "CUDA Tile needs sm_80 or later, not sm_%d", unit->request->arch);
    if (!tgi_has_tile_ir_tools())
        return tg_fail(TG_ERR_UNSUPPORTED, "compiling %s", tools.why_missing);
    tg_status status = tgi_nvrtc_run(&tools.nvrtc, unit, compiled);
    if (status != TG_OK)
        return status;
    tgi_format(compiled->compiler, sizeof compiled->compiler, "NVRTC %d.%d, tileiras %s", tools.nvrtc.major,
               tools.nvrtc.minor, tools.version);
    return assemble_in_new_folder(unit, &compiled->cubin);
}
