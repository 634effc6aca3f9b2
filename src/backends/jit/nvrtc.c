#include "backends/jit/nvrtc.h"

#include "base/files.h"
#include "base/loader.h"
#include "base/log.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { NVRTC_SUCCESS = 0, NVRTC_OUT_OF_MEMORY = 1, NVRTC_INVALID_OPTION = 5, NVRTC_BUILTINS_FAILED = 7 };

/* NVRTC opens this part of itself by name alone, which fails off the loader's path unless it is loaded. */
static void preload_builtins(const tgi_nvrtc *nvrtc, const char *folder) {
    char path[PATH_MAX];
    if (tgi_format(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, nvrtc->major, nvrtc->minor))
        (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

tg_status tgi_nvrtc_bind(tgi_nvrtc *nvrtc, void *library, const char *folder, tg_toolchain toolchain) {
    bool tile_ir = toolchain == TG_TOOLCHAIN_TILE_IR;
    int (*version)(int *major, int *minor) = NULL;
    if (tgi_library_symbol(library, "nvrtcVersion", (void *)&version) != TG_OK)
        return TG_ERR_UNSUPPORTED;
    version(&nvrtc->major, &nvrtc->minor);
    if (TGI_RELEASE(nvrtc->major, nvrtc->minor) < (tile_ir ? TGI_RELEASE(13, 3) : TGI_RELEASE(12, 0)))
        return tg_fail(TG_ERR_UNSUPPORTED, "found NVRTC %d.%d in %s", nvrtc->major, nvrtc->minor, folder);

    const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"nvrtcCreateProgram", (void *)&nvrtc->create},
        {"nvrtcCompileProgram", (void *)&nvrtc->compile},
        {"nvrtcDestroyProgram", (void *)&nvrtc->destroy},
        {"nvrtcGetProgramLogSize", (void *)&nvrtc->log_size},
        {"nvrtcGetProgramLog", (void *)&nvrtc->log},
        {tile_ir ? "nvrtcGetTileIRSize" : "nvrtcGetCUBINSize", (void *)&nvrtc->output_size},
        {tile_ir ? "nvrtcGetTileIR" : "nvrtcGetCUBIN", (void *)&nvrtc->output},
        {"nvrtcGetPTXSize", (void *)&nvrtc->ptx_size},
        {"nvrtcGetPTX", (void *)&nvrtc->ptx},
        {"nvrtcGetErrorString", (void *)&nvrtc->describe},
    };
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; ++i)
        if (tgi_library_symbol(library, symbols[i].name, symbols[i].function) != TG_OK)
            return TG_ERR_UNSUPPORTED;
    preload_builtins(nvrtc, folder);
    tgi_log("using NVRTC %d.%d in %s", nvrtc->major, nvrtc->minor, folder);
    return TG_OK;
}

/* ---- The assembler's report ---- */

/* The 8 of "8 bytes stack frame". */
static int32_t number_before(const char *log, const char *words) {
    const char *digits = strstr(log, words);
    if (!digits)
        return 0;
    while (digits > log && isdigit((unsigned char)digits[-1]))
        --digits;
    return (int32_t)strtol(digits, NULL, 10);
}

void tgi_read_ptxas_log(const char *log, const char *entry, tg_kernel_report *report) {
    report->serialised_wgmma = strstr(log, "wgmma.mma_async instructions are serialized") != NULL;
    char heading[512];
    tgi_format(heading, sizeof heading, "Function properties for %s\n", entry);
    const char *properties = strstr(log, heading);
    if (!properties)
        return;
    report->stack_bytes = number_before(properties, " bytes stack frame");
    report->spill_bytes = number_before(properties, " bytes spill stores");
    report->registers = number_before(properties, " registers");
}

/* ---- Compiling ---- */

static int compile_program(const tgi_nvrtc *nvrtc, const tgi_unit *unit, void *program) {
    const char *flags[TGI_MAX_FLAGS + 2];
    int count = unit->flag_count, arch = unit->request->arch;
    memcpy((void *)flags, (const void *)unit->flags, sizeof unit->flags);
    char target[32];
    tgi_format(target, sizeof target, "-arch=%s_%d%s", unit->request->portable ? "compute" : "sm", arch,
               arch == 90 ? "a" : "");
    flags[count++] = target;
    /* NVRTC's own cache would start the driver, and a hit in it comes without the assembler's report. */
    if (TGI_RELEASE(nvrtc->major, nvrtc->minor) >= TGI_RELEASE(12, 9))
        flags[count++] = "--no-cache";
    return nvrtc->compile(program, count, flags);
}

static int fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                 tgi_cubin *to) {
    int result = get_size(program, &to->size);
    if (result != NVRTC_SUCCESS)
        return result;
    to->image = calloc(to->size + 1, 1);
    return to->image ? get(program, to->image) : NVRTC_OUT_OF_MEMORY;
}

static tg_status explain(const tgi_nvrtc *nvrtc, const tgi_jit_request *request, int result,
                         const char *log) {
    if (result == NVRTC_OUT_OF_MEMORY)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "out of memory while compiling %s", request->label);
    if (result == NVRTC_INVALID_OPTION || result == NVRTC_BUILTINS_FAILED)
        return tg_fail(TG_ERR_UNSUPPORTED, "NVRTC %d.%d cannot compile for sm_%d: %s", nvrtc->major,
                       nvrtc->minor, request->arch, log);
    return tg_fail(TG_ERR_COMPILE, "%s does not compile for sm_%d with NVRTC %d.%d:\n%s", request->label,
                   request->arch, nvrtc->major, nvrtc->minor, *log ? log : nvrtc->describe(result));
}

tg_status tgi_nvrtc_run(const tgi_nvrtc *nvrtc, const tgi_unit *unit, tgi_compiled *compiled) {
    const tgi_jit_request *request = unit->request;
    void *program = NULL;
    int result = nvrtc->create(&program, request->source, "entry.cu", unit->header_count, unit->header_texts,
                               unit->header_paths);
    if (result != NVRTC_SUCCESS)
        return explain(nvrtc, request, result, "");

    tgi_cubin log = {0};
    result = compile_program(nvrtc, unit, program);
    const char *text = fetch(program, nvrtc->log_size, nvrtc->log, &log) == NVRTC_SUCCESS ? log.image : "";
    if (result == NVRTC_SUCCESS)
        result = request->portable ? fetch(program, nvrtc->ptx_size, nvrtc->ptx, &compiled->cubin)
                                   : fetch(program, nvrtc->output_size, nvrtc->output, &compiled->cubin);
    nvrtc->destroy(&program);

    tg_status status = result == NVRTC_SUCCESS ? TG_OK : explain(nvrtc, request, result, text);
    if (status == TG_OK && (strstr(text, "warning") || strstr(text, "Potential Performance Loss")))
        tgi_log("NVRTC warns of %s:\n%s", request->label, text);
    tgi_read_ptxas_log(text, request->name, &compiled->report);
    tgi_format(compiled->compiler, sizeof compiled->compiler, "NVRTC %d.%d%s", nvrtc->major, nvrtc->minor,
               request->portable ? " to PTX" : "");
    free(log.image);
    return status;
}

/* ---- The copy that compiles CUDA C++ ---- */

static tgi_nvrtc cuda_nvrtc;
static char why_missing[4096];

static tg_status accept_nvrtc(void *library, const char *folder, void *nvrtc) {
    return tgi_nvrtc_bind(nvrtc, library, folder, TG_TOOLCHAIN_NVRTC);
}

static void find_nvrtc(void) {
    tgi_library_search search = {.title = "NVRTC 12.0 or later",
                                 .variable = "TILEGYM_NVRTC_PATH",
                                 .files = TG_LINES("libnvrtc.so.13", "libnvrtc.so.12"),
                                 .wheel = "cuda_nvrtc",
                                 .accept = accept_nvrtc,
                                 .context = &cuda_nvrtc};
    if (tgi_library_find(&search) != TG_OK)
        tgi_format(why_missing, sizeof why_missing, "%s", tg_last_error());
}

enum { MOST_REGISTERS = 255 };

/* Left to itself, ptxas may spill so that one more block fits an SM. A kernel's own bound overrides the flag.
 */
static void try_more_registers(const tgi_unit *unit, tgi_compiled *compiled) {
    tgi_unit roomy = *unit;
    roomy.flags[roomy.flag_count++] = "--ptxas-options=--minnctapersm=1";
    tgi_compiled other = {0};
    if (tgi_nvrtc_run(&cuda_nvrtc, &roomy, &other) == TG_OK && other.report.spill_bytes == 0) {
        free(compiled->cubin.image);
        *compiled = other;
    } else {
        free(other.cubin.image);
    }
}

tg_status tgi_compile_cuda(const tgi_unit *unit, tgi_compiled *compiled) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_nvrtc);
    if (why_missing[0])
        return tg_fail(TG_ERR_UNSUPPORTED, "compiling %s", why_missing);
    tg_status status = tgi_nvrtc_run(&cuda_nvrtc, unit, compiled);
    if (status == TG_OK && compiled->report.spill_bytes > 0 && compiled->report.registers < MOST_REGISTERS)
        try_more_registers(unit, compiled);
    return status;
}
