/* Runs recorded launches on a GPU. All that does not depend on a run's addresses is done in prepare(). */
#include "backends/backends.h"
#include "backends/cuda/entry.h"
#include "backends/cuda/modules.h"
#include "backends/cuda/tensor_map.h"
#include "gpu/cuda/driver.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_GRID_Y = 65535 };

typedef struct prepared_launch {
    CUfunction function;
    CUlaunchConfig config;
    CUlaunchAttribute early_start;
    int word_count, patch_count, map_count;
    tgi_patch patches[TG_MAX_ARGS];
    int16_t map_words[TGI_MAX_MAPS];
    tg_value *words;    /* in the same allocation, after the maps */
    CUtensorMap maps[]; /* over-aligned */
} prepared_launch;

static tg_status compile(const tgi_step *step, const tg_target *target, bool key_only,
                         tg_kernel_report *report) {
    tgi_entry entry;
    tg_status status = tgi_entry_generate(step, target, &entry);
    if (status != TG_OK)
        return status;
    tgi_jit_request request = tgi_entry_request(&entry, step, target);
    tgi_cubin cubin = {0};
    status = key_only ? tgi_jit_key(&request, report) : tgi_jit_build(&request, &cubin, report);
    free(cubin.image);
    free(entry.source);
    return status;
}

/* Programmatic dependent launch: see await_earlier_kernels in the tile language. */
static bool may_start_early(const tgi_step *step, const tg_target *target) {
    const char *setting = getenv("TILEGYM_EARLY_LAUNCH");
    return step->toolchain == TG_TOOLCHAIN_NVRTC && target->arch >= 90 &&
           !(setting && strcmp(setting, "0") == 0);
}

static void configure(prepared_launch *made, const tgi_step *step, const tg_target *target,
                      int shared_bytes) {
    const tg_launch *launch = &step->launch;
    bool own_threads = step->toolchain == TG_TOOLCHAIN_NVRTC; /* a Tile IR cubin states its own */
    int64_t layers = tg_ceil_div(launch->slices, MAX_GRID_Y);
    made->early_start = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                            .value.programmaticStreamSerializationAllowed = 1};
    made->config = (CUlaunchConfig){
        .gridDimX = (unsigned)(launch->blocks * launch->cluster),
        .gridDimY = (unsigned)tg_ceil_div(launch->slices, layers),
        .gridDimZ = (unsigned)layers,
        .blockDimX = own_threads ? (unsigned)(launch->threads + launch->producer_threads) : 1,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)shared_bytes,
        .attrs = &made->early_start,
        .numAttrs = may_start_early(step, target),
    };
}

static prepared_launch *allocate(const tgi_entry *entry) {
    size_t maps = (size_t)entry->map_count * sizeof(CUtensorMap),
           words = (size_t)entry->word_count * sizeof(tg_value);
    void *memory;
    if (posix_memalign(&memory, _Alignof(prepared_launch), sizeof(prepared_launch) + maps + words) != 0)
        return NULL;
    prepared_launch *made = memory;
    *made = (prepared_launch){
        .word_count = entry->word_count, .patch_count = entry->patch_count, .map_count = entry->map_count};
    memcpy(made->patches, entry->patches, sizeof made->patches);
    made->words = memcpy(made->maps + entry->map_count, entry->words, words);
    return made;
}

static tg_status prepare(const tgi_step *step, tg_device device, const tg_target *target, void **prepared) {
    tgi_entry entry;
    tg_status status = tgi_entry_generate(step, target, &entry);
    if (status != TG_OK)
        return status;
    tgi_jit_request request = tgi_entry_request(&entry, step, target);
    CUfunction function;
    status = tgi_module_function(&request, device, entry.shared_bytes, &function);
    free(entry.source);
    if (status != TG_OK)
        return status;

    prepared_launch *made = allocate(&entry);
    if (!made)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "could not allocate the launch of %s", entry.label);
    made->function = function;
    configure(made, step, target, entry.shared_bytes);
    for (int i = 0; status == TG_OK && i < entry.map_count; i++) {
        made->map_words[i] = entry.maps[i].word;
        status = tgi_tensor_map_encode(entry.maps[i].arg, entry.maps[i].box_lines, &made->maps[i]);
    }
    if (status == TG_OK)
        *prepared = made;
    else
        free(made);
    return status;
}

static tg_status run(const void *prepared, const tgi_frame *frame) {
    const prepared_launch *launch = prepared;
    void *parameters[TGI_MAX_MAPS + TGI_MAX_WORDS], **words = parameters + launch->map_count;
    for (int word = 0; word < launch->word_count; word++)
        words[word] = &launch->words[word];

    tg_value patched[TG_MAX_ARGS];
    for (int i = 0; i < launch->patch_count; i++) {
        tgi_patch patch = launch->patches[i];
        if (patch.slot < 0)
            patched[i] = frame->attr[patch.attr];
        else
            patched[i].i = (int64_t)(uintptr_t)frame->base[patch.slot] + launch->words[patch.word].i;
        words[patch.word] = &patched[i];
    }

    CUtensorMap maps[TGI_MAX_MAPS];
    for (int i = 0; i < launch->map_count; i++) {
        void *address;
        memcpy(&address, words[launch->map_words[i]], sizeof address);
        maps[i] = launch->maps[i];
        parameters[i] = &maps[i];
        CUresult result = tgi_cu.move_tensor_map(&maps[i], address);
        if (result != CUDA_SUCCESS)
            return tgi_check_driver(result, "point a tensor map at its operand");
    }

    CUlaunchConfig config = launch->config;
    config.hStream = frame->stream;
    CUresult result = tgi_cu.launch(&config, launch->function, parameters, NULL);
    return result == CUDA_SUCCESS ? TG_OK : tgi_check_driver(result, "launch the kernel");
}

const tgi_engine tgi_gpu_engine = {.compile = compile, .prepare = prepare, .run = run, .release = free};
