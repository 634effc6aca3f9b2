/* Faults that only a GPU can have. To keep compiles few, these take only f32 vectors. */
#include <tilegym/tiling.h>

typedef enum fault { NONE = 1, READS_PAST_END, WRITES_PAST_END, ILLEGAL_ADDRESS, SPILLS } fault;
enum { THREADS = 256, BLOCKS_PER_SM = 6 };

static const tg_kernel kernel = {.name = "add_vectors", .file = "gpu.cu"};

static bool is_f32_vector(const tg_tensor *y) { return y->dtype == TG_F32 && y->rank == 1; }

static tg_status plan_kernel(tg_planner *planner, const tg_problem *p, fault has) {
    if (!is_f32_vector(p->out[0]))
        return tg_decline(planner, "it takes only f32 vectors");
    tg_launch launch = {.kernel = &kernel,
                        .tile = {THREADS, has},
                        .threads = THREADS,
                        .blocks = tg_ceil_div(tg_cols(p->out[0]), THREADS),
                        .blocks_per_sm = BLOCKS_PER_SM};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}

#define KERNEL_BACKEND(name, has)                                                                            \
    static tg_status plan_##name(tg_planner *planner, const tg_problem *p) {                                 \
        return plan_kernel(planner, p, has);                                                                 \
    }                                                                                                        \
    TG_IMPL(add, name, .plan = plan_##name)

KERNEL_BACKEND(gpu_right_add, NONE);
KERNEL_BACKEND(gpu_reads_past_the_end, READS_PAST_END);
KERNEL_BACKEND(gpu_writes_past_the_end, WRITES_PAST_END);
KERNEL_BACKEND(gpu_illegal_address, ILLEGAL_ADDRESS);
KERNEL_BACKEND(gpu_spills, SPILLS);

TG_TILE_KERNEL(add_in_huge_tiles);

static tg_status plan_huge_tiles(tg_planner *planner, const tg_problem *p) {
    if (!is_f32_vector(p->out[0]))
        return tg_decline(planner, "it takes only f32 vectors");
    tg_launch launch = tg_mma_launch(planner, &add_in_huge_tiles_kernel, TG_SIZES({{64, 1024}}));
    launch.blocks = tg_ceil_div(tg_cols(p->out[0]), launch.tile[1]);
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->in[1]), tg_arg_view(p->out[0])));
}
TG_IMPL(add, gpu_lacks_shared_memory, .plan = plan_huge_tiles);

static tg_status run_on_default_stream(const void *state, const tg_problem *p, tg_stream stream,
                                       void *workspace) {
    (void)state, (void)stream, (void)workspace;
    tg_tensor y = *p->out[0];
    return tg_dispatch("add",
                       &(tg_call){.in = {p->in[0], p->in[1]}, .out = {&y}, .backend = "gpu_right_add"});
}

static tg_status plan_other_stream(tg_planner *planner, const tg_problem *p) {
    if (!is_f32_vector(p->out[0]))
        return tg_decline(planner, "it takes only f32 vectors");
    return tg_record_callback(planner, &(tg_callback){.run = run_on_default_stream});
}
TG_IMPL(add, gpu_other_stream, .plan = plan_other_stream);
