#include "backends/jit/nvrtc.h"

#include "backends/jit/diagnostics.h"
#include "backends/jit/nvrtc_program.h"
#include "backends/jit/program/protocol.h"
#include "base/files.h"
#include "base/log.h"
#include "base/programs/process.h"
#include "base/text.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIME_LIMIT = 300, MOST_REGISTERS = 255 };

double tgi_compiler_time_limit(const char *variable) {
    const char *text = tgi_setting(variable);
    if (!text)
        return DEFAULT_TIME_LIMIT;
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (!*end && seconds > 0)
        return seconds;
    tgi_warn_once("%s: expected a positive number of seconds, got \"%s\"; using %d", variable, text,
                  DEFAULT_TIME_LIMIT);
    return DEFAULT_TIME_LIMIT;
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

/* The program's stdin, which the caller frees. */
static char *join_sources(const tgi_unit *unit, size_t *size) {
    *size = strlen(unit->request->source) + 1;
    for (int i = 0; i < unit->header_count; ++i)
        *size += strlen(unit->header_paths[i]) + strlen(unit->header_texts[i]) + 2;
    char *joined = malloc(*size);
    if (!joined)
        return NULL;
    char *end = stpcpy(joined, unit->request->source) + 1;
    for (int i = 0; i < unit->header_count; ++i)
        end = stpcpy(stpcpy(end, unit->header_paths[i]) + 1, unit->header_texts[i]) + 1;
    return joined;
}

static tg_status run_program(const tgi_nvrtc *nvrtc, const tgi_unit *unit, tgi_process *process) {
    const tgi_jit_request *request = unit->request;
    char target[32];
    tgi_format(target, sizeof target, "-arch=%s_%d%s", request->portable ? "compute" : "sm", request->arch,
               request->arch == 90 ? "a" : "");
    const tgi_program program = tgi_nvrtc_program();
    const char *arguments[TGI_NVRTC_FIRST_FLAG + TGI_MAX_FLAGS + 3] = {
        program.name, [TGI_NVRTC_LIBRARY] = nvrtc->path,
        [TGI_NVRTC_OUTPUT] = request->toolchain == TG_TOOLCHAIN_TILE_IR ? "TileIR"
                             : request->portable                        ? "PTX"
                                                                        : "CUBIN"};
    const char **flag = arguments + TGI_NVRTC_FIRST_FLAG;
    for (int i = 0; i < unit->flag_count; ++i)
        *flag++ = unit->flags[i];
    *flag++ = target;
    /* NVRTC's own cache would start the driver, and a hit in it comes without the assembler's report. */
    if (TGI_RELEASE(nvrtc->major, nvrtc->minor) >= TGI_RELEASE(12, 9))
        *flag = "--no-cache";

    size_t size = 0;
    char *sources = join_sources(unit, &size);
    if (!sources)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "out of memory while compiling %s", request->label);
    *process = (tgi_process){.arguments = arguments,
                             .executable = program.image,
                             .input = {sources, size},
                             .has_result = true,
                             .time_limit = tgi_compiler_time_limit("TILEGYM_NVRTC_TIMEOUT")};
    tg_status status = tgi_process_run(process);
    free(sources);
    return status;
}

static tg_status explain(const tgi_nvrtc *nvrtc, const tgi_jit_request *request, const tgi_process *failed) {
    int status = failed->exit_status;
    if (status == TGI_NVRTC_OUT_OF_MEMORY)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "out of memory while compiling %s", request->label);
    if (status == TGI_NVRTC_UNUSABLE)
        return tg_fail(TG_ERR_UNSUPPORTED, "NVRTC %d.%d cannot compile for sm_%d: %s", nvrtc->major,
                       nvrtc->minor, request->arch, failed->log);
    if (TGI_RELEASE(nvrtc->major, nvrtc->minor) < TGI_RELEASE(12, 6) &&
        strstr(failed->log, "tilegym/hopper/wgmma.h("))
        return tg_fail(TG_ERR_UNSUPPORTED,
                       "products on sm_90 need NVRTC 12.6 or later, and 12.9 for full speed; %s is %d.%d",
                       nvrtc->path, nvrtc->major, nvrtc->minor);
    TG_TRY(tgi_explain_broken_rule(request->label, failed->log));
    return tg_fail(TG_ERR_COMPILE, "%s does not compile for sm_%d with NVRTC %d.%d:\n%s", request->label,
                   request->arch, nvrtc->major, nvrtc->minor,
                   status == TGI_NVRTC_REJECTED ? failed->log : tg_last_error());
}

tg_status tgi_nvrtc_run(const tgi_nvrtc *nvrtc, const tgi_unit *unit, tgi_compiled *compiled) {
    const tgi_jit_request *request = unit->request;
    tgi_process process = {0};
    tg_status status = run_program(nvrtc, unit, &process);
    if (status == TG_OK && process.result_size == 0) /* as when NVRTC calls exit(0) */
        status = tg_fail(TG_ERR_COMPILE, "nvrtc wrote no code\n%s", process.log);
    if (status == TG_OK) {
        if (strstr(process.log, "warning") || strstr(process.log, "Potential Performance Loss"))
            tgi_log("NVRTC warns of %s:\n%s", request->label, process.log);
        tgi_read_ptxas_log(process.log, request->name, &compiled->report);
        tgi_format(compiled->compiler, sizeof compiled->compiler, "NVRTC %d.%d%s", nvrtc->major, nvrtc->minor,
                   request->portable ? " to PTX" : "");
        compiled->cubin = (tgi_cubin){process.result, process.result_size};
        process.result = NULL;
    } else if (status == TG_ERR_COMPILE) {
        status = explain(nvrtc, request, &process);
    }
    tgi_process_release(&process);
    return status;
}

/* ---- The copy that compiles CUDA C++ ---- */

static tgi_nvrtc cuda_nvrtc;
static char why_missing[4096];

static void find_nvrtc(void) {
    if (tgi_nvrtc_choose(&cuda_nvrtc) == TG_OK)
        tgi_log("using NVRTC %d.%d at %s", cuda_nvrtc.major, cuda_nvrtc.minor, cuda_nvrtc.path);
    else
        tgi_format(why_missing, sizeof why_missing, "%s", tg_last_error());
}

static bool has_nvrtc(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_nvrtc);
    return !why_missing[0];
}

/* Left to itself, ptxas may spill so that one more block fits an SM. A kernel's own bound overrides the flag.
 */
static void try_more_registers(const tgi_unit *unit, tgi_compiled *compiled) {
    tgi_unit roomy = *unit;
    roomy.flags[roomy.flag_count++] = "--ptxas-options=--minnctapersm=1";
    tgi_compiled other = {0};
    if (tgi_nvrtc_run(&cuda_nvrtc, &roomy, &other) == TG_OK && other.report.spill_bytes == 0 &&
        other.report.serialised_wgmma <= compiled->report.serialised_wgmma) {
        free(compiled->cubin.image);
        *compiled = other;
    } else {
        free(other.cubin.image);
    }
}

tg_status tgi_compile_cuda(const tgi_unit *unit, tgi_compiled *compiled) {
    if (!has_nvrtc())
        return tg_fail(TG_ERR_UNSUPPORTED, "compiling %s", why_missing);
    tg_status status = tgi_nvrtc_run(&cuda_nvrtc, unit, compiled);
    if (status == TG_OK && compiled->report.spill_bytes > 0 && compiled->report.registers < MOST_REGISTERS)
        try_more_registers(unit, compiled);
    return status;
}

/* ---- Slow kernels ---- */

static int release_that_made(const tgi_compiled *compiled) {
    char *dot = NULL;
    long major = strtol(compiled->compiler + strcspn(compiled->compiler, "0123456789"), &dot, 10);
    return (int)TGI_RELEASE(major, *dot ? strtol(dot + 1, NULL, 10) : 0);
}

/* A kernel with no flaw is never stale, so loading it does not look for a compiler. */
bool tgi_is_stale(const tgi_compiled *cached) {
    int maker = release_that_made(cached);
    bool is_slow = cached->report.serialised_wgmma || (cached->report.spill_bytes && maker < TGI_GOOD_NVRTC);
    return is_slow && has_nvrtc() && cuda_nvrtc.suits_driver &&
           TGI_RELEASE(cuda_nvrtc.major, cuda_nvrtc.minor) > maker;
}

void tgi_warn_if_serialised(const tgi_jit_request *request, const tgi_compiled *compiled) {
    if (!compiled->report.serialised_wgmma)
        return;
    if (release_that_made(compiled) < TGI_GOOD_NVRTC)
        tgi_warn_once("%s has serialised a kernel's wgmma instructions, so its products are right but slow. "
                      "Install NVRTC 12.9 or later, or name one in TILEGYM_NVRTC_PATH",
                      compiled->compiler);
    else
        tgi_warn_once("%s has serialised the wgmma instructions of %s, so it is right but slow. "
                      "TILEGYM_LOG=1 shows the reason when it is compiled",
                      compiled->compiler, request->label);
}
