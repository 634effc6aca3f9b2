#include "ceilings.h"

#include <string.h>

static tg_status copy(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    const int64_t bytes = tg_element_count(p->in[0]) * (int64_t)sizeof(float);
#pragma omp parallel for schedule(static)
    for (int64_t at = 0; at < bytes; at += CEILING_CHUNK_BYTES)
        memcpy((char *)p->out[0]->data + at, (const char *)p->in[0]->data + at, CEILING_CHUNK_BYTES);
    return TG_OK;
}

static tg_status plan_copy(tg_planner *planner, const tg_problem *p) {
    (void)p;
    return tg_record_callback(planner, &(tg_callback){.run = copy});
}

TG_IMPL(ceiling_copy, cpu, .plan = plan_copy);

/* Twelve chains cover the latency of two multiply-add units. */
enum { CHAINS = 12, TASKS = 1024, MULTIPLY_ADDS_PER_CHAIN = 1 << 15 };

#define DEFINE_SPIN(name, lanes)                                                                             \
    static float name(const float *x) {                                                                      \
        typedef float vector __attribute__((vector_size((lanes) * sizeof(float)), aligned(4), may_alias));   \
        const vector *values = (const vector *)x;                                                            \
        vector sums[CHAINS], half = (vector){0} + 0.5F, total = {0};                                         \
        _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = values[i + 1];                   \
        for (int step = 0; step < MULTIPLY_ADDS_PER_CHAIN / (lanes); step++)                                 \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * half + values[0];  \
        _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) total += sums[i];                          \
        float sum = 0;                                                                                       \
        for (int lane = 0; lane < (lanes); lane++)                                                           \
            sum += total[lane];                                                                              \
        return sum;                                                                                          \
    }

DEFINE_SPIN(spin_128, 4)
#ifdef __x86_64__
__attribute__((target("avx2,fma"))) DEFINE_SPIN(spin_256, 8) __attribute__((target("avx512f")))
DEFINE_SPIN(spin_512, 16)
#endif

    static float spin_widest(const float *x) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return spin_512(x);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return spin_256(x);
#endif
    return spin_128(x);
}

static tg_status spin(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream, (void)workspace;
    const float *x = p->in[0]->data;
    float total = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
    for (int64_t task = 0; task < TASKS; task++)
        total += spin_widest(x + task); /* other data each time, so that no task can be skipped */
    tg_set(p->out[0], 0, total * 0);
    return TG_OK;
}

double ceiling_flops_on_host(void) { return 2.0 * TASKS * CHAINS * MULTIPLY_ADDS_PER_CHAIN; }

static tg_status plan_flops(tg_planner *planner, const tg_problem *p) {
    if (p->in[0]->dtype != TG_F32)
        return tg_decline(planner, "the host computes every type in f32");
    return tg_record_callback(planner, &(tg_callback){.run = spin});
}

TG_IMPL(ceiling_flops, cpu, .plan = plan_flops);
