#include "matmul/hopper_tiling.h"
#include "matmul/product.h"

#include <math.h>

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *ends = p->in[2], *c = p->out[0];
    int64_t rows = tg_dim(p, "T"), groups = tg_dim(p, "E"), n = tg_dim(p, "N"), k = tg_dim(p, "K");
    for (int64_t row = 0, group = 0; row < rows; row++) {
        while (group < groups && tg_get(ends, group) <= (double)row)
            group++;
        for (int64_t col = 0; col < n; col++) {
            double sum = 0;
            for (int64_t step = 0; group < groups && step < k; step++)
                sum += tg_get_at(a, row, step) * tg_get_at(b, group * n + col, step);
            tg_set_at(c, row, col, sum);
        }
    }
}

/* Uneven groups. Every fifth is empty, and unless their number is a multiple of four, rows are left over. */
static void fill_ends(const tg_problem *p, const tg_tensor *ends, uint64_t seed) {
    int64_t groups = tg_dim(p, "E");
    double share = (double)tg_dim(p, "T") / (double)(groups + (groups % 4 != 0));
    for (int64_t group = 0; group < groups; group++) {
        double jitter = group + 1 < groups ? fmod((double)(seed % 97 + (uint64_t)group) * 0.618, 0.7) : 0;
        bool empty = group % 5 == 1 && group + 1 < groups;
        tg_set(ends, group, empty ? tg_get(ends, group - 1) : round(((double)group + 1 - jitter) * share));
    }
}

static double flops(const tg_problem *p) { return 2.0 * (double)tg_element_count(p->out[0]) * (double)tg_dim(p, "K"); }

TG_OP(group_gemm, .doc = "Rows ends[e-1] to ends[e] of c are those of a times b[e] transposed. Rows past the last end are zeros. An end counts as no less than the one before it, and no more than T.",
      .inputs = {{"a", "[T, K]", TG_FLOATS}, {"b", "[E, N, K]", .like = "a"}, {"ends", "[E]", TG_INDICES, .fill = fill_ends}},
      .outputs = {{"c", "[T, N]", .like = "a"}}, .reference = reference, .independent = "N", .error = tgi_product_error, .flops = flops,
      .cases = TG_LINES("T=300 K=72 E=1,7 N=136", "T=37 K=33 E=40 N=17 ends.dtype=i64", "dtype=bf16 T=2100 K=72 E=3,4 N=2056"),
      .large_cases = TG_LINES("dtype=bf16 T=64 K=32768 E=9 N=8192"));

TG_TILE_KERNEL(group_gemm);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *a = p->in[0], b = tg_swap_axes(p->in[1], 1, 2), *c = p->out[0];
    tg_launch launch = tg_product_launch(planner, &group_gemm_kernel, a, &b, c);
    int m = launch.tile[0], n = launch.tile[1], k = launch.tile[2];
    /* Each group may end in a partial tile. */
    launch.blocks = (tg_ceil_div(c->shape[0], m) + tg_dim(p, "E")) * tg_ceil_div(c->shape[1], n);
    return tg_record(planner, &launch, TG_ARGS(tg_arg_staged(a, m, k), tg_arg_staged(&b, k, n), tg_arg_view(c), tg_arg_index_view(p->in[2])));
}

TG_TILE_IMPL(group_gemm, .plan = plan);

static tg_status plan_hopper(tg_planner *planner, const tg_problem *p) {
    static const tg_kernel kernel = {.name = "group_gemm_hopper", .file = "group_gemm/group_gemm_hopper.cu"};
    const tg_tensor *a = p->in[0], b = tg_swap_axes(p->in[1], 1, 2), *c = p->out[0];
    tg_status status = tgi_hopper_accepts(planner, a->dtype, false);
    if (status != TG_OK)
        return status;
    if (a->stride[1] != 1 || a->shape[1] < 2 || !tgi_hopper_reads(a, -1) || !tgi_hopper_reads(&b, -2))
        return tg_decline(planner, "needs a's rows, and b's rows or columns, contiguous and 16-byte aligned");
    /* The groups' sizes are on the device, so the tiles are chosen for groups of the mean size. */
    tgi_product_size size = tgi_product_size_of(a, &b);
    size.m = tg_ceil_div(size.m, size.slices);
    size.may_split = false;
    const tg_target *target = tg_planner_target(planner);
    tgi_hopper_launch made = tgi_hopper_launch_of(target, &size, tgi_hopper_tiling_for(planner, &size), a, &b, c);
    made.launch.kernel = &kernel;
    return tg_record(planner, &made.launch, TG_ARGS(made.a, made.b, made.c, tg_arg_index_view(p->in[2])));
}

TG_IMPL(group_gemm, hopper, .plan = plan_hopper);
