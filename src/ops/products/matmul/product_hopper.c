/* Plans matmul_hopper.cu. An operand that the copy engine cannot read is first copied to one that it can. */
#include "common/activation_kinds_tile.h"
#include "products/matmul/hopper_tiling.h"
#include "products/matmul/product.h"

static const tg_kernel kernel = {.name = "matmul_hopper", .file = "products/matmul/matmul_hopper.cu"};
TG_TILE_KERNEL(copy);

enum { LINE_BYTES = 128, PANEL_STEP = 256, MAX_PANEL_BYTES = 30 << 20 };

static int64_t extent(const tg_tensor *t, int axis) { return t->shape[t->rank + axis]; }
static int64_t slices(const tg_tensor *t) { return t->rank == 3 ? t->shape[0] : 1; }

static tg_status record(tg_planner *planner, const tgi_product *p, bool has_panels) {
    /* The tensor cores take 64 rows but as few as 8 columns, so a short c is computed as its transpose. */
    bool turned = extent(&p->c, -2) <= TGI_NARROW_PRODUCT && extent(&p->c, -2) < extent(&p->c, -1);
    tg_tensor a = turned ? tg_swap_axes(&p->b, -1, -2) : p->a,
              b = turned ? tg_swap_axes(&p->a, -1, -2) : p->b;
    tg_tensor c = turned ? tg_swap_axes(&p->c, -1, -2) : p->c;
    const tg_tensor *scale_a = tgi_if_present(&p->scale_a), *scale_b = tgi_if_present(&p->scale_b),
                    *bias = tgi_if_present(&p->bias);
    tgi_product_size size = tgi_product_size_of(&a, &b, &c);
    size.slow_finish |= p->activation > TGI_RELU; /* Epilogue::IS_SLOW */
    size.may_split = true;
    size.may_share = !has_panels; /* those may have taken the workspace's room */
    const tg_target *target = tg_planner_target(planner);
    tgi_hopper_tiling tiling = tgi_hopper_tiling_for(planner, &size);
    tgi_hopper_launch made = tgi_hopper_launch_of(target, &size, tiling, &a, &b, &c);
    made.launch.kernel = &kernel;
    int64_t rows = (int64_t)made.waves.shared_tiles * tiling.pieces * made.launch.cluster;
    tg_tensor sums = tg_scratch(planner, TG_F32, 2, (int64_t[]){rows, (int64_t)tiling.m * tiling.n});
    tg_tensor flags = tg_scratch(planner, TG_I64, 2, (int64_t[]){rows, made.launch.threads / 32});
    return tg_record(planner, &made.launch,
                     TG_ARGS(made.a, made.b, made.c, tg_arg_column(turned ? scale_b : scale_a),
                             tg_arg_view(turned ? scale_a : scale_b),
                             turned ? tg_arg_column(bias) : tg_arg_view(bias), tg_arg_const(p->activation),
                             tg_arg_const(turned), tg_arg_int(size.slices), tg_arg_view(rows ? &sums : NULL),
                             tg_arg_index_view(rows ? &flags : NULL), tg_arg_int(made.waves.shared_tiles),
                             tg_arg_int(tiling.pieces), tg_arg_int(made.waves.piece_steps)));
}

/* An operand, read in panels of whole rows of a, or whole columns of b. */
typedef struct panels {
    const tg_tensor *whole;
    int axis;          /* the one that is cut */
    int64_t length;    /* of a panel, along it */
    tg_tensor scratch; /* no dtype if the operand is read where it is */
} panels;

static panels cut(tg_planner *planner, const tg_tensor *whole, int axis, int k_axis) {
    panels made = {whole, axis, .length = extent(whole, axis)};
    if (tgi_hopper_reads(whole, k_axis))
        return made;
    int64_t size = (int64_t)tg_dtype_size(whole->dtype), per_line = LINE_BYTES / size,
            k = extent(whole, k_axis);
    int64_t padded_k = tg_ceil_div(k, per_line) * per_line;
    int64_t most = MAX_PANEL_BYTES / (padded_k * size * slices(whole)) / PANEL_STEP * PANEL_STEP;
    if (most == 0)
        return (panels){0};
    made.length =
        tg_ceil_div(tg_ceil_div(made.length, tg_ceil_div(made.length, most)), PANEL_STEP) * PANEL_STEP;
    /* K becomes contiguous, which suits every type. */
    tg_tensor scratch = tg_scratch(planner, whole->dtype, whole->rank,
                                   (int64_t[]){slices(whole), made.length, padded_k} + 3 - whole->rank);
    scratch = tg_narrow(&scratch, -1, 0, k);
    made.scratch = k_axis == -1 ? scratch : tg_swap_axes(&scratch, -1, -2);
    return made;
}

static tg_tensor part(const tg_tensor *t, int axis, int64_t start, int64_t length) {
    int64_t left = t->dtype ? extent(t, axis) - start : 0;
    return t->dtype ? tg_narrow(t, axis, start, length < left ? length : left) : *t;
}

static tg_status fetch(tg_planner *planner, const panels *from, int64_t start, tg_tensor *panel) {
    tg_tensor source = part(from->whole, from->axis, start, from->length);
    *panel =
        from->scratch.dtype ? tg_narrow(&from->scratch, from->axis, 0, extent(&source, from->axis)) : source;
    return from->scratch.dtype
               ? tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(&source), tg_arg_view(panel)))
               : TG_OK;
}

tg_status tgi_plan_product_hopper(tg_planner *planner, const tg_problem *problem) {
    tgi_product p = tgi_product_of(problem), piece = p;
    tg_status status = tgi_hopper_accepts(planner, p.a.dtype, p.tf32);
    if (status != TG_OK)
        return status;
    if (tg_cols(&p.a) < 2 || extent(&p.c, -2) > INT32_MAX / 2 || extent(&p.c, -1) > INT32_MAX / 2)
        return tg_decline(planner, "needs K of 2 or more, and M and N below 2^30");
    panels a = cut(planner, &p.a, -2, -1), b = cut(planner, &p.b, -1, -2);
    if (!a.whole || !b.whole)
        return tg_decline(planner, "%s is not 16-byte aligned, and too long to copy in panels",
                          a.whole ? "b" : "a");

    for (int64_t row = 0; status == TG_OK && row < extent(&p.c, -2); row += a.length) {
        status = fetch(planner, &a, row, &piece.a);
        tg_tensor rows = part(&p.c, -2, row, a.length);
        piece.scale_a = part(&p.scale_a, -1, row, a.length);
        for (int64_t col = 0; status == TG_OK && col < extent(&p.c, -1); col += b.length) {
            if (row == 0 || b.length < extent(&p.c, -1))
                status = fetch(planner, &b, col, &piece.b);
            piece.c = part(&rows, -1, col, b.length);
            piece.scale_b = part(&p.scale_b, -1, col, b.length);
            piece.bias = part(&p.bias, -1, col, b.length);
            status = status == TG_OK ? record(planner, &piece, a.scratch.dtype || b.scratch.dtype) : status;
        }
    }
    return status;
}
