#include "common/family.h"
#include "quantised/quantise/groups.h"
#include "quantised/quantise/scale_kinds_tile.h"

#include <string.h>
#include <tilegym/tiling.h>

typedef struct format {
    int64_t rows, cols; /* of a group */
    float most;         /* the greatest code's value */
    int scale_kind;
} format;

static format format_of(const tg_problem *p) {
    if (strcmp(p->op->name, "quantise_mxfp4") == 0)
        return (format){1, 32, 6, TGI_POWER_OF_TWO};
    if (strcmp(p->op->name, "quantise_nvfp4") == 0)
        return (format){1, 16, 6, TGI_E4M3_SCALE};
    return (format){tg_attr_int(p, "rows"), tg_attr_int(p, "group"),
                    strcmp(p->op->name, "quantise_int8") == 0 ? 127 : 448,
                    tg_attr_int(p, "power_of_two") ? TGI_POWER_OF_TWO : TGI_F32_SCALE};
}

/* The formats are defined in f32, since its roundings decide between two codes. */
static float scale_for(float greatest, format f, float outer) {
    if (!isfinite(greatest) || !(outer > 0 && isfinite(outer)))
        return NAN;
    float exact = fmaxf(greatest / f.most, FLT_MIN);
    if (f.scale_kind == TGI_POWER_OF_TWO)
        return (float)exp2(ceil(log2((double)exact)));
    return f.scale_kind == TGI_E4M3_SCALE ? (float)tgi_rounded(TG_F8E4M3, fmaxf(exact / outer, 0x1p-9F))
                                          : exact;
}

static void quantise_group(const tg_problem *p, format f, int64_t top, int64_t bottom, int64_t scale_row,
                           int64_t left) {
    const tg_tensor *x = p->in[0];
    int64_t right = left + f.cols < tg_cols(x) ? left + f.cols : tg_cols(x);
    float greatest = 0, outer = p->in[1] ? (float)tg_get(p->in[1], 0) : 1;
    for (int64_t row = top; row < bottom; row++) {
        for (int64_t col = left; col < right; col++) {
            float size = fabsf((float)tg_get_at(x, row, col));
            greatest = isnan(size) || size > greatest ? size : greatest;
        }
    }
    float scale = scale_for(greatest, f, outer);
    tg_set_at(p->out[1], scale_row, left / f.cols, scale);
    for (int64_t row = top; row < bottom; row++)
        for (int64_t col = left; col < right; col++)
            tg_set_packed(p->out[0], row, col, (float)tg_get_at(x, row, col) / (scale * outer));
}

static void reference(const tg_problem *p) {
    format f = format_of(p);
    int64_t height = tg_dim(p, "M"), scale_row = 0;
    for (int64_t first = 0; first < tg_rows(p->in[0]); first += height)
        for (int64_t top = 0; top < height; top += f.rows, scale_row++)
            for (int64_t left = 0; left < tg_cols(p->in[0]); left += f.cols)
                quantise_group(p, f, first + top, first + (top + f.rows < height ? top + f.rows : height),
                               scale_row, left);
}

static tg_status check(const tg_problem *p) {
    if (p->out[1] && p->out[1]->dtype == TG_F8E8M0 && format_of(p).scale_kind != TGI_POWER_OF_TWO)
        return tg_fail(TG_ERR_DTYPE, "scales of e8m0 need power_of_two");
    return tgi_check_grouped_rank(p);
}

#define RULE "A group with NaN or an infinity gets the scale NaN."
#define BYTES(codes)                                                                                         \
    .inputs = {{"x", "[..., M, N]", TG_FLOATS}},                                                             \
    .outputs = {{"y", "[..., M, N]", TG_TYPE(codes)},                                                        \
                {"scales", "[..., ceil(M/rows), ceil(N/group)]", TG_TYPE(TG_F32) | TG_TYPE(TG_F8E8M0)}},     \
    .attrs = {{"group", TG_ATTR_INT, .fallback.i = 128, .min = 1, .max = 1 << 30,                            \
               .doc = "The columns that share a scale. N or more gives one for each row."},                  \
              {"rows", TG_ATTR_INT, .fallback.i = 1, .min = 1, .max = 1 << 30,                               \
               .doc = "The rows that share a scale: 128 for the weights of block_scaled_matmul."},           \
              {"power_of_two", TG_ATTR_BOOL, .doc = "Rounds each scale up to a power of two."}},             \
    .check = check, .reference = reference, .independent = "...", .error = tgi_no_error,                     \
    .cases = TG_LINES("M=37 N=264", "dtype=bf16 batch=2 M=3 N=1003,5000 group=8192",                         \
                      "dtype=bf16 M=200 N=272 rows=128",                                                     \
                      "dtype=f16 M=9 N=99 group=32 power_of_two=1 scales.dtype=e8m0"),                       \
    .large_cases = TG_LINES("dtype=bf16 batch=524289 M=1 N=4096")

TG_OP(quantise,
      .doc = "To fp8: y = x / scales. A group's scale is its greatest magnitude over 448, and at least "
             "2^-126. " RULE,
      BYTES(TG_F8E4M3));
TG_OP(quantise_int8,
      .doc = "To i8: y = x / scales. A group's scale is its greatest magnitude over 127, and at least "
             "2^-126. " RULE,
      BYTES(TG_I8));

#define PAIRS(scales_shape, scales_type)                                                                     \
    .outputs = {{"y", "[..., M, P]", TG_TYPE(TG_F4E2M1X2)}, {"scales", scales_shape, TG_TYPE(scales_type)}}, \
    .check = check, .reference = reference, .independent = "...", .error = tgi_no_error,                     \
    .cases = TG_LINES("M=37 P=256", "dtype=bf16 batch=2 M=3 P=131"),                                         \
    .large_cases = TG_LINES("dtype=bf16 batch=524289 M=1 P=2048")

TG_OP(quantise_mxfp4,
      .doc =
          "To MXFP4: y = x / scales. Each 32 values of a row have a scale: their greatest magnitude over 6, "
          "rounded up to a power of two. " RULE,
      .inputs = {{"x", "[..., M, 2P]", TG_FLOATS}}, PAIRS("[..., M, ceil(P/16)]", TG_F8E8M0));

static void fill_whole_scale(const tg_problem *p, const tg_tensor *scale, uint64_t seed) {
    (void)p, (void)seed;
    tg_set(scale, 0, 0.01 + fabs(tg_get(scale, 0)));
}

TG_OP(
    quantise_nvfp4,
    .doc =
        "To NVFP4: y = x / (scales * whole_scale). Each 16 values of a row have a scale: their greatest "
        "magnitude over 6 and over whole_scale, which is positive, rounded to e4m3 and at least 2^-9. " RULE,
    .inputs = {{"x", "[..., M, 2P]", TG_FLOATS},
               {"whole_scale", "[]", TG_TYPE(TG_F32), .fill = fill_whole_scale}},
    PAIRS("[..., M, ceil(P/8)]", TG_F8E4M3));

TG_TILE_KERNEL(quantise_rows);
TG_TILE_KERNEL(quantise_slices);

static tg_status plan_groups(tg_planner *planner, const tg_problem *p, format f, tgi_grouped *g) {
    tg_arg args[8] = {tg_arg_view(&g->values), tg_arg_view(&g->codes), tg_arg_view(&g->scales),
                      tg_arg_view(p->in[1]),   tg_arg_float(f.most),   tg_arg_const(f.scale_kind)};
    if (g->rows == 1)
        return tg_plan_rows_holding(planner, &quantise_rows_kernel, 1, args);
    bool is_usual = g->rows <= 128 && g->cols <= 128 && tg_row_run_length(args) > 1;
    tg_launch launch =
        tg_tile_launch(planner, &quantise_slices_kernel, TG_SIZES({{is_usual ? 128 : 32, 128}}), args);
    launch.threads = tg_min(launch.threads, 256); /* so that several blocks share an SM */
    launch.blocks_per_sm = is_usual && tg_dtype_size(g->values.dtype) == 2 ? 3 : 0;
    launch.blocks = 1;
    launch.slices = tg_slice_count(&g->values);
    args[6] = tg_arg_const(g->rows <= launch.tile[0] && g->cols <= launch.tile[1]);
    return tg_record(planner, &launch, args);
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    format f = format_of(p);
    tgi_grouped whole = {*p->in[0], *p->out[0], *p->out[1], f.rows, f.cols}, part;
    for (int shape = 0; shape < TGI_GROUP_SHAPES; shape++)
        if (tgi_groups_of_shape(&whole, shape, &part))
            TG_TRY(plan_groups(planner, p, f, &part));
    return TG_OK;
}

TG_TILE_IMPL(quantise, .plan = plan);
TG_TILE_IMPL(quantise_int8, .plan = plan);
TG_TILE_IMPL(quantise_mxfp4, .plan = plan);
TG_TILE_IMPL(quantise_nvfp4, .plan = plan);
