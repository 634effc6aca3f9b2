/* Times the ops of ../ceilings/, by the same method as any other. */
#include "ceilings/ceilings.h"
#include "runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int64_t gpu_copy_bytes = 1 << 30, host_copy_bytes = 1 << 28;
static const tgh_budget budget = {.seconds = 0.03};

static tg_tensor vector_of(tg_dtype dtype, tg_device device, int64_t bytes) {
    return tg_view(NULL, dtype, device, 1, (int64_t[]){bytes / (int64_t)tg_dtype_size(dtype)});
}

/* One chunk of normal values, then doubled on the device until the vector is full. */
static tg_status make_random(tg_tensor *x) {
    _Alignas(double) char values[CEILING_CHUNK_BYTES];
    tg_tensor chunk = vector_of(x->dtype, TG_HOST, sizeof values);
    chunk.data = values;
    unsigned short seed[3] = {1, 2, 3};
    for (int64_t i = 0; i < chunk.shape[0]; i++)
        tg_set(&chunk, i, sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed)));

    tg_status status = tg_alloc(x);
    for (int64_t filled = 0; status == TG_OK && filled < x->shape[0];) {
        tg_tensor from = filled ? tg_narrow(x, 0, 0, filled) : chunk,
                  to = tg_narrow(x, 0, filled, from.shape[0]);
        status = tg_copy(&to, &from, NULL);
        filled += from.shape[0];
    }
    return status == TG_OK ? tg_synchronize(x->device, NULL) : status;
}

/* A ceiling is the best that the device did, so here the fastest round counts. */
static tg_status fastest_round(const char *op, tgh_call *set, double *seconds) {
    tg_device device = set->call.in[0]->device;
    set->call.backend = device == TG_HOST ? "cpu" : "cuda";
    tg_plan *plan = NULL;
    tgh_timer *timer = NULL;
    tgi_timing timing = {0};
    tg_status status = tg_plan_create(op, &set->call, &plan);
    if (status == TG_OK)
        status = tgh_timer_create(plan, device, set, 1, &timer);
    if (status == TG_OK)
        status = tgh_timer_call(timer, 0);
    if (status == TG_OK)
        status = tgh_time_in_turns(&timer, 1, budget, &timing);
    for (int round = 0; status == TG_OK && round < timing.rounds; round++)
        *seconds = fmin(*seconds, timing.seconds[round]);
    tgh_timer_destroy(timer);
    tg_plan_destroy(plan);
    return status;
}

static double rate_or_zero(tg_status status, double rate, const char *what) {
    if (status != TG_OK && status != TG_ERR_UNSUPPORTED)
        complain("the %s ceiling is unknown: %s", what, tg_last_error());
    return status == TG_OK ? rate : 0;
}

static double measure_bandwidth(tg_device device) {
    int64_t bytes = device == TG_HOST ? host_copy_bytes : gpu_copy_bytes;
    tg_tensor x = vector_of(TG_F32, device, bytes), y = x;
    tg_status status = make_random(&x);
    if (status == TG_OK)
        status = tg_alloc(&y);
    double seconds = INFINITY;
    for (int in_flight = 1; status == TG_OK && in_flight <= (device == TG_HOST ? 1 : 4); in_flight *= 2) {
        tgh_call set = {.call = {.in = {&x}, .out = {&y}, .attrs = {tg_int("in_flight", in_flight)}}};
        status = fastest_round("ceiling_copy", &set, &seconds);
    }
    tg_free(&x);
    tg_free(&y);
    return rate_or_zero(status, 2 * (double)bytes / seconds, "bandwidth");
}

static double measure_flops(tg_device device, const char *arithmetic) {
    bool tf32 = !strcmp(arithmetic, "tf32");
    tg_tensor x = vector_of(tf32 ? TG_F32 : tg_dtype_from_name(arithmetic), device, CEILING_CHUNK_BYTES);
    tg_tensor y = tg_view(NULL, TG_F32, device, 0, NULL);
    tgh_call set = {.call = {.in = {&x}, .out = {&y}, .attrs = {tg_bool("tf32", tf32)}}};
    tg_bound_problem bound;
    double seconds = INFINITY;
    tg_status status = make_random(&x);
    if (status == TG_OK)
        status = tg_alloc(&y);
    if (status == TG_OK)
        status = tg_problem_bind("ceiling_flops", &set.call, &bound);
    if (status == TG_OK)
        status = fastest_round("ceiling_flops", &set, &seconds);
    double flops = status == TG_OK ? bound.problem.op->flops(&bound.problem) : 0;
    tg_free(&x);
    tg_free(&y);
    return rate_or_zero(status, flops / seconds, arithmetic);
}

static double peak_of(bench_suite *suite, const char *arithmetic) {
    bench_peak *peak = suite->peaks;
    while (peak->arithmetic && strcmp(peak->arithmetic, arithmetic) != 0)
        peak++;
    if (!peak->arithmetic)
        *peak = (bench_peak){arithmetic, measure_flops(suite->device, arithmetic)};
    return peak->flops;
}

void measure_ceilings(bench_suite *suite) {
    show_progress("measuring the ceilings");
    suite->bandwidth = measure_bandwidth(suite->device);
    for (size_t i = 0; i < suite->problem_count; i++) {
        bench_problem *problem = &suite->problems[i];
        problem->ceiling.bytes = suite->bandwidth;
        if (problem->flops > 0)
            problem->ceiling.flops = peak_of(suite, problem->arithmetic);
    }
}
