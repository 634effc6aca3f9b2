/* From the tensors of GPTQ and AWQ checkpoints to int4_matmul's. */
#include "common/family.h"

#include <tilegym/tiling.h>

enum { WEIGHTS, ZEROS, ORDER, SCALES };
enum { W_SCALES = ZEROS + 1 };

static bool is_awq(const tg_problem *p) { return p->op->inputs[ORDER].name == NULL; }
/* GPTQ's first format stores each zero point less one. Its loaders add to the whole word, carries and all. */
static int added_to_zeros(const tg_problem *p) { return is_awq(p) || tg_attr_int(p, "v2") ? 0 : 0x11111111; }

static int code_of(const tg_tensor *words, int64_t row, int64_t col, int64_t place, int added) {
    return (int)((uint32_t)((int64_t)tg_get_at(words, row, col) + added) >> 4 * place & 15);
}

/* The code of an output channel, in words that each hold eight of them. AWQ's have the even ones first. */
static int channel_code(const tg_problem *p, const tg_tensor *words, int64_t row, int64_t channel,
                        int added) {
    return code_of(words, row, channel / 8, is_awq(p) ? channel % 8 / 2 + channel % 2 * 4 : channel % 8,
                   added);
}

static void set_scales(const tg_problem *p) {
    const tg_tensor *order = p->in[ORDER];
    bool is_bad = false;
    for (int64_t k = 0; order && k < order->shape[0]; k++)
        is_bad |= tg_get(order, k) < 0 || tg_get(order, k) >= (double)order->shape[0];
    for (int64_t channel = 0; channel < tg_rows(p->out[W_SCALES]); channel++)
        for (int64_t group = 0; group < tg_dim(p, "G"); group++)
            tg_set_at(p->out[W_SCALES], channel, group,
                      is_bad ? NAN : tg_get_at(p->in[SCALES], group, channel));
}

static void reference(const tg_problem *p) {
    if (p->out[W_SCALES])
        set_scales(p);
    const tg_tensor *words = p->in[WEIGHTS], *order = p->in[ORDER];
    int64_t inputs = 2 * tg_cols(p->out[WEIGHTS]), groups = tg_dim(p, "G");
    for (int64_t channel = 0; channel < tg_rows(p->out[WEIGHTS]); channel++) {
        for (int64_t k = 0; k < inputs; k++) {
            double from = order ? tg_get(order, k) : (double)k;
            int code = from < 0 || from >= (double)inputs ? 0
                       : is_awq(p)                        ? channel_code(p, words, k, channel, 0)
                                   : code_of(words, (int64_t)from / 8, channel, (int64_t)from % 8, 0);
            tg_set_packed(p->out[WEIGHTS], channel, k, code);
        }
        for (int64_t group = 0; group < 2 * tg_cols(p->out[ZEROS]); group++)
            tg_set_packed(p->out[ZEROS], channel, group,
                          group < groups ? channel_code(p, p->in[ZEROS], group, channel, added_to_zeros(p))
                                         : 0);
    }
}

static void fill_order(const tg_problem *p, const tg_tensor *order, uint64_t seed) {
    int64_t inputs = 8 * tg_dim(p, "R");
    tgi_fill_indices(order, inputs, seed);
    for (int64_t k = 0; k < inputs; k++) /* a bad index would leave no scales to compare */
        tg_set(order, k, fmin(fabs(tg_get(order, k)), (double)(inputs - 1)));
}

/* Codes have no NaN, so only the scales can show that an order is bad. */
static tg_status check_gptq(const tg_problem *p) {
    if (p->in[ORDER] && !p->out[W_SCALES])
        return tg_fail(TG_ERR_ARGUMENT,
                       "input order needs output w_scales, which shows an index out of range");
    if (p->out[W_SCALES] && !p->in[SCALES])
        return tg_fail(TG_ERR_ARGUMENT, "output w_scales needs input scales");
    return TG_OK;
}

#define ZERO_WORDS                                                                                           \
    { "qzeros", "[G, W]", TG_TYPE(TG_I32) }
#define RESULTS(pairs, ...)                                                                                  \
    .outputs = {{"w", "[8*W, " pairs "]", TG_TYPE(TG_U4X2)},                                                 \
                {"zero_points", "[8*W, ceil(G/2)]", TG_TYPE(TG_U4X2)},                                       \
                __VA_ARGS__},                                                                                \
    .reference = reference, .error = tgi_no_error

TG_OP(repack_gptq,
      .doc = "int4_matmul's w and zero_points from a GPTQ checkpoint's qweight and qzeros. Its scales are "
             "w_scales, the transpose of the checkpoint's. For act-order, pass the stable argsort of g_idx "
             "as order, and take the columns of x in that order too. order needs w_scales, which an index "
             "out of range makes NaN.",
      .inputs = {{"qweight", "[R, 8W]", TG_TYPE(TG_I32)},
                 ZERO_WORDS,
                 {"order", "[8R]", TG_INDICES, .optional = true, .fill = fill_order},
                 {"scales", "[G, 8W]", TG_FLOATS, .optional = true}},
      .attrs = {{"v2", TG_ATTR_BOOL,
                 .doc = "The format is gptq_v2, whose zero points are not stored less one."}},
      RESULTS("4*R", {"w_scales", "[8*W, G]", TG_TYPE(TG_F32), "scales", .optional = true}),
      .check = check_gptq,
      .cases = TG_LINES("R=36 W=5 G=3 order=1 scales.dtype=f16 w_scales=1", "R=3 W=33 G=32"));

TG_OP(repack_awq,
      .doc = "int4_matmul's w and zero_points from the qweight and qzeros of an AWQ checkpoint of the "
             "version gemm. "
             "Its scales are the transpose of the checkpoint's.",
      .inputs = {{"qweight", "[2P, W]", TG_TYPE(TG_I32)}, ZERO_WORDS}, RESULTS("P", ),
      .cases = TG_LINES("P=144 W=5 G=3", "P=7 W=33 G=32"));

TG_TILE_KERNEL(repack_inputs);
TG_TILE_KERNEL(repack_channels);
TG_TILE_KERNEL(check_order);
TG_TILE_KERNEL(copy);

static tg_status plan_scales(tg_planner *planner, const tg_problem *p) {
    tg_tensor turned = tg_swap_axes(p->in[SCALES], 0, 1);
    TG_TRY(tg_plan_elementwise(planner, &copy_kernel,
                               TG_ARGS(tg_arg_view(&turned), tg_arg_view(p->out[W_SCALES]))));
    if (!p->in[ORDER])
        return TG_OK;
    tg_launch launch = {.kernel = &check_order_kernel,
                        .tile = {check_order_kernel.host_tile[0]},
                        .blocks = tg_element_count(&turned) > 0,
                        .map = TG_MAP_ROWS,
                        .threads = 128};
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_index_view(p->in[ORDER]), tg_arg_view(p->out[W_SCALES])));
}

static tg_status plan_channels(tg_planner *planner, const tg_problem *p, int which, int added) {
    return tg_plan_gathering_tiles(planner, &repack_channels_kernel,
                                   TG_ARGS(tg_arg_view(p->out[which]), tg_arg_index_view(p->in[which]),
                                           tg_arg_int(is_awq(p)), tg_arg_int(added)));
}

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    TG_TRY(plan_channels(planner, p, ZEROS, added_to_zeros(p)));
    if (p->out[W_SCALES])
        TG_TRY(plan_scales(planner, p));
    if (is_awq(p))
        return plan_channels(planner, p, WEIGHTS, 0);
    return tg_plan_gathering_tiles(planner, &repack_inputs_kernel,
                                   TG_ARGS(tg_arg_view(p->out[WEIGHTS]), tg_arg_index_view(p->in[WEIGHTS]),
                                           tg_arg_index_view(p->in[ORDER])));
}

TG_TILE_IMPL(repack_gptq, .plan = plan);
TG_TILE_IMPL(repack_awq, .plan = plan);
