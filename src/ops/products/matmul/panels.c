/* Plans matmul and bmm. An operand that the tensor cores would be slow to get is first copied, panel by
 * panel. */
#include "common/activation_kinds_tile.h"
#include "products/matmul/product.h"

TG_TILE_KERNEL(matmul);
TG_TILE_KERNEL(weighted_matmul);
TG_TILE_KERNEL(copy);

enum { LINE_BYTES = 128, PANEL_STEP = 256, MAX_PANEL_BYTES = 30 << 20 };
enum { PLAIN_ARGS = 7 }; /* those of the kernel without alpha, beta and c0 */

static int64_t extent(const tg_tensor *t, int axis) { return t->shape[t->rank + axis]; }
/* Slices that are broadcast count as one. */
static int64_t slices(const tg_tensor *t) { return t->rank == 3 && t->stride[0] != 0 ? t->shape[0] : 1; }

static tg_status record(tg_planner *planner, const tgi_product *p) {
    bool is_slow = p->activation != TGI_IDENTITY && p->activation != TGI_RELU;
    tg_arg args[] = {tgi_factor_arg(p, &p->a),
                     tgi_factor_arg(p, &p->b),
                     tg_arg_view(&p->c),
                     tg_arg_column(tgi_if_present(&p->scale_a)),
                     tg_arg_view(tgi_if_present(&p->scale_b)),
                     tg_arg_view(tgi_if_present(&p->bias)),
                     tg_arg_const(p->activation),
                     tg_arg_view(tgi_if_present(&p->c0)),
                     tg_arg_float(p->alpha),
                     tg_arg_float(p->beta),
                     {0}};
    bool is_plain = p->alpha == 1 && !p->c0.dtype;
    if (is_plain)
        args[PLAIN_ARGS].kind = TG_ARG_END;
    return (is_slow ? tg_plan_multiply_with_slow_finish
                    : tg_plan_multiply)(planner, is_plain ? &matmul_kernel : &weighted_matmul_kernel, args);
}

/* An operand, read in panels of whole rows of a, or whole columns of b. */
typedef struct panels {
    const tg_tensor *whole;
    int axis;          /* the one that is cut */
    int64_t length;    /* of a panel, along it */
    tg_tensor scratch; /* no dtype if the operand is read where it is */
} panels;

static panels cut(tg_planner *planner, const tgi_product *p, const tg_tensor *whole, int axis, int k_axis) {
    panels made = {whole, axis, .length = extent(whole, axis)};
    tg_arg arg = tgi_factor_arg(p, whole);
    if (!tg_multiply_wants_copy(planner, &arg, k_axis))
        return made;
    int64_t size = (int64_t)tg_dtype_size(whole->dtype), per_line = LINE_BYTES / size,
            k = extent(whole, k_axis);
    int64_t padded_k = tg_ceil_div(k, per_line) * per_line;
    int64_t most = MAX_PANEL_BYTES / (padded_k * size * slices(whole)) / PANEL_STEP * PANEL_STEP;
    if (most == 0)
        return made;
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
    tg_tensor source = *panel = part(from->whole, from->axis, start, from->length);
    if (!from->scratch.dtype)
        return TG_OK;
    tg_tensor copied = *panel = tg_narrow(&from->scratch, from->axis, 0, extent(&source, from->axis));
    if (source.shape[0] != copied.shape[0]) {
        panel->shape[0] = source.shape[0];
        panel->stride[0] = 0;
        source.shape[0] = 1;
    }
    return tg_plan_elementwise(planner, &copy_kernel, TG_ARGS(tg_arg_view(&source), tg_arg_view(&copied)));
}

tg_status tgi_plan_product(tg_planner *planner, const tgi_product *whole) {
    if (tg_element_count(&whole->c) == 0)
        return TG_OK;
    tgi_product p = *whole, piece = p;
    panels a = cut(planner, &p, &p.a, -2, -1), b = cut(planner, &p, &p.b, -1, -2);
    tg_status status = TG_OK;
    for (int64_t row = 0; status == TG_OK && row < extent(&p.c, -2); row += a.length) {
        status = fetch(planner, &a, row, &piece.a);
        tg_tensor rows = part(&p.c, -2, row, a.length), rows_of_c0 = part(&p.c0, -2, row, a.length);
        piece.scale_a = part(&p.scale_a, -1, row, a.length);
        for (int64_t col = 0; status == TG_OK && col < extent(&p.c, -1); col += b.length) {
            if (row == 0 || b.length < extent(&p.c, -1))
                status = fetch(planner, &b, col, &piece.b);
            piece.c = part(&rows, -1, col, b.length);
            piece.c0 = part(&rows_of_c0, -1, col, b.length);
            piece.scale_b = part(&p.scale_b, -1, col, b.length);
            piece.bias = part(&p.bias, -1, col, b.length);
            status = status == TG_OK ? record(planner, &piece) : status;
        }
    }
    return status;
}
