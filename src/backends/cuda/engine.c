/* Runs recorded launches on a GPU. All that does not depend on a run's addresses is done in prepare(). */
#include "backends/backends.h"
#include "backends/cuda/entry.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/modules.h"
#include "backends/cuda/rings.h"
#include "backends/cuda/tensor_map.h"
#include "backends/jit/tile_ir.h"
#include "base/error.h"
#include "base/files.h"
#include "base/system/memory.h"
#include "gpu/cuda/counters.h"
#include "gpu/cuda/driver.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_GRID_Y = 65535, UNUSED_MAP = -1 };

typedef struct prepared_launch {
    CUfunction function;
    CUlaunchConfig config;
    CUlaunchAttribute early_start;
    tg_device device;
    bool has_layout;
    size_t layout_bytes; /* as far as the kernel can have rings */
    tgi_arrangement arrangement;
    int64_t partials; /* where in the workspace */
    int word_count, patch_count, map_count;
    tgi_patch patches[TG_MAX_ARGS];
    int16_t map_words[TGI_MAX_MAPS];
    tg_value *words;    /* in the same allocation, after the maps */
    CUtensorMap maps[]; /* over-aligned */
} prepared_launch;

static tg_status check_fit(const tgi_step *step, const tg_target *target, const tgi_jit_request *request,
                           const tgi_cubin *cubin, tg_kernel_report *report) {
    tgi_needs needs;
    tgi_arrangement arrangement;
    tgi_read_needs(request, cubin, report, &needs);
    tg_status status = tgi_arrange(step, target, &needs, &arrangement);
    report->is_too_large = status != TG_OK;
    return status;
}

static tg_status compile(const tgi_step *step, const tg_target *target, bool key_only,
                         tg_kernel_report *report) {
    tgi_entry entry;
    TG_TRY(tgi_entry_generate(step, target, &entry));
    tgi_jit_request request = tgi_entry_request(&entry, step, target);
    tgi_cubin cubin = {0};
    tg_status status = key_only ? tgi_module_key(&request, report) : tgi_jit_build(&request, &cubin, report);
    if (status == TG_OK && !key_only && tgi_has_pipeline(step))
        status = check_fit(step, target, &request, &cubin, report);
    free(cubin.image);
    free(entry.source);
    return status;
}

static void compile_soon(const tgi_step *step, tg_device device, const tg_target *target, tgi_turn turn) {
    tgi_entry entry;
    if (tgi_entry_generate(step, target, &entry) != TG_OK)
        return;
    tgi_jit_request request = tgi_entry_request(&entry, step, target);
    tgi_module_build_soon(&request, device, turn);
    free(entry.source);
}

/* Programmatic dependent launch: see await_earlier_kernels in the tile language. */
static bool may_start_early(const tgi_step *step, const tg_target *target) {
    const char *setting = tgi_setting("TILEGYM_EARLY_LAUNCH");
    return step->toolchain == TG_TOOLCHAIN_NVRTC && target->arch >= 90 &&
           !(setting && strcmp(setting, "0") == 0);
}

static void configure(prepared_launch *made, const tgi_step *step, const tg_target *target) {
    const tg_launch *launch = &step->launch;
    bool own_threads = step->toolchain == TG_TOOLCHAIN_NVRTC; /* a Tile IR cubin states its own */
    bool replayed = tgi_is_replayed(step, target);
    int64_t blocks = replayed ? made->arrangement.layout.schedule.wave : launch->blocks;
    int64_t slices = replayed ? 1 : launch->slices, layers = tg_ceil_div(slices, MAX_GRID_Y);
    int producers = replayed ? TGI_PRODUCER_THREADS : launch->producer_threads;
    made->early_start = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                            .value.programmaticStreamSerializationAllowed = 1};
    made->config = (CUlaunchConfig){
        .gridDimX = (unsigned)(blocks * launch->cluster),
        .gridDimY = (unsigned)tg_ceil_div(slices, layers),
        .gridDimZ = (unsigned)layers,
        .blockDimX = own_threads ? (unsigned)(launch->threads + producers) : 1,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)made->arrangement.shared_bytes,
        .attrs = &made->early_start,
        .numAttrs = may_start_early(step, target),
    };
}

static prepared_launch *allocate(const tgi_entry *entry) {
    size_t maps = (size_t)entry->map_count * sizeof(CUtensorMap),
           words = (size_t)entry->word_count * sizeof(tg_value);
    prepared_launch *made = tgi_aligned_alloc(_Alignof(prepared_launch), sizeof *made + maps + words);
    if (!made)
        return NULL;
    *made = (prepared_launch){
        .word_count = entry->word_count, .patch_count = entry->patch_count, .map_count = entry->map_count};
    memcpy(made->patches, entry->patches, sizeof made->patches);
    memset(made->maps, 0, maps);
    made->words = memcpy(made->maps + entry->map_count, entry->words, words);
    return made;
}

/* How much shared memory to reserve is known only once the kernel is there. */
static tg_status load(prepared_launch *made, const tgi_entry *entry, const tgi_step *step,
                      const tg_target *target) {
    tgi_jit_request request = tgi_entry_request(entry, step, target);
    const tgi_needs *needs;
    made->arrangement.shared_bytes = (int)tgi_own_shared_bytes(step);
    if (made->has_layout) {
        TG_TRY(tgi_module_function(&request, made->device, 0, &made->function, &needs));
        TG_TRY(tgi_arrange(step, target, needs, &made->arrangement));
    }
    return tgi_module_function(&request, made->device, made->arrangement.shared_bytes, &made->function,
                               &needs);
}

static tg_status encode_maps(prepared_launch *made, const tgi_entry *entry, const tgi_step *step) {
    for (int i = 0; i < entry->map_count; i++) {
        const tgi_mapped_arg *map = &entry->maps[i];
        int lines =
            map->box_lines ? map->box_lines : made->arrangement.layout.rings[TILE_STREAM_RING(map->view)].box;
        made->map_words[i] = (int16_t)(lines ? map->word : UNUSED_MAP);
        const tgi_walk *walks = tgi_walks_of(step, map->arg);
        if (walks)
            TG_TRY(tgi_window_map_encode(&map->arg->tensor, walks, lines, &made->maps[i]));
        else if (lines)
            TG_TRY(tgi_tensor_map_encode(map->arg, lines, &made->maps[i]));
    }
    return TG_OK;
}

static tg_status fill(prepared_launch *made, const tgi_entry *entry, const tgi_step *step, tg_device device,
                      const tg_target *target) {
    made->device = device;
    made->has_layout = tgi_has_pipeline(step);
    made->layout_bytes =
        offsetof(tgi_kernel_layout, rings) + TILE_STREAM_RING((size_t)step->arg_count) * sizeof(tile_ring);
    made->partials = step->sharing.partials;
    TG_TRY(load(made, entry, step, target));
    configure(made, step, target);
    return encode_maps(made, entry, step);
}

static tg_status prepare(const tgi_step *step, tg_device device, const tg_target *target, void **prepared) {
    tgi_entry entry;
    TG_TRY(tgi_entry_generate(step, target, &entry));
    prepared_launch *made = allocate(&entry);
    tg_status status =
        made ? fill(made, &entry, step, device, target)
             : tg_fail(TG_ERR_OUT_OF_MEMORY, "could not allocate the launch of %s", entry.label);
    free(entry.source);
    if (status == TG_OK)
        *prepared = made;
    else
        tgi_aligned_free(made);
    return status;
}

static tg_status launch_with(const prepared_launch *launch, const tgi_kernel_layout *layout,
                             const tgi_frame *frame) {
    void *parameters[launch->map_count + 1 + launch->word_count];
    void **words = parameters + launch->map_count + launch->has_layout;
    parameters[launch->map_count] = (void *)layout;
    for (int word = 0; word < launch->word_count; word++)
        words[word] = &launch->words[word];

    tg_value patched[launch->patch_count + 1];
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
        maps[i] = launch->maps[i];
        parameters[i] = &maps[i];
        if (launch->map_words[i] == UNUSED_MAP)
            continue;
        void *address;
        memcpy(&address, words[launch->map_words[i]], sizeof address);
        CUresult result = tgi_cu.move_tensor_map(&maps[i], address);
        if (result != CUDA_SUCCESS)
            return tgi_check_driver(result, "point a tensor map at its operand");
    }

    CUlaunchConfig config = launch->config;
    config.hStream = frame->stream;
    CUresult result = tgi_cu.launch(&config, launch->function, parameters, NULL);
    return result == CUDA_SUCCESS ? TG_OK : tgi_check_driver(result, "launch the kernel");
}

static __attribute__((noinline)) tg_status launch_with_counters(const prepared_launch *launch,
                                                                const tgi_frame *frame) {
    tgi_workspace *loan;
    void *counters;
    TG_TRY(tgi_counters_borrow(launch->device, frame->stream, TILE_COUNTERS * sizeof(unsigned), &loan,
                               &counters));
    tgi_kernel_layout layout;
    memcpy(&layout, &launch->arrangement.layout, launch->layout_bytes);
    unsigned *turn = tgi_counters_turn(loan);
    layout.schedule.tickets = (unsigned *)counters + *turn % 2 * TILE_SECOND_TICKETS;
    layout.schedule.tile_counters = (unsigned *)counters + TILE_FIRST_TILE_COUNTER;
    if (layout.schedule.shared_tiles)
        layout.schedule.partials = (void *)(frame->base[TGI_WORKSPACE_SLOT] + launch->partials);
    tg_status status = launch_with(launch, &layout, frame);
    *turn += status == TG_OK;
    tgi_workspace_return(loan);
    return status;
}

static tg_status run(const void *prepared, const tgi_frame *frame) {
    const prepared_launch *launch = prepared;
    return launch->arrangement.uses_counters ? launch_with_counters(launch, frame)
                                             : launch_with(launch, &launch->arrangement.layout, frame);
}

static tg_status reserve(const void *prepared, tg_stream stream) {
    const prepared_launch *launch = prepared;
    if (!launch->arrangement.uses_counters)
        return TG_OK;
    tgi_workspace *loan;
    void *counters;
    TG_TRY(tgi_counters_borrow(launch->device, stream, TILE_COUNTERS * sizeof(unsigned), &loan, &counters));
    tgi_workspace_return(loan);
    return TG_OK;
}

static bool gains_from_tile_ir(const tgi_step *step, const tg_target *target) {
    return tgi_fills_tcgen05(step, target) && tgi_has_tile_ir_tools();
}

const tgi_engine tgi_gpu_engine = {.compile = compile,
                                   .compile_soon = compile_soon,
                                   .prepare = prepare,
                                   .run = run,
                                   .gains_from_tile_ir = gains_from_tile_ir,
                                   .reserve = reserve,
                                   .release = tgi_aligned_free};
