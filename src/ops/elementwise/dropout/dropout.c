/* dropout and its backward, which is the same function of the gradient. */
#include "common/family.h"
#include "common/random.h"

static void reference(const tg_problem *p) {
    const tg_tensor *x = p->in[0], *y = p->out[0];
    uint64_t offset = p->in[1] ? *(const uint64_t *)p->in[1]->data : 0,
             seed = (uint64_t)tg_attr_int(p, "seed");
    double chance = (float)tg_attr_float(p, "p");
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++) {
        bool dropped = random_bits(offset + (uint64_t)i / 2, i % 2, seed) >> 8 < (uint32_t)(chance * 0x1p24);
        tg_set(y, i, dropped ? 0 : tg_get(x, i) / (1 - chance));
    }
}

TG_TILE_KERNEL(dropout);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_tensor x = *p->in[0], y = *p->out[0];
    tg_merge_axes((tg_tensor *[]){&x, &y}, 2, 0);
    return tg_plan_tiles(planner, &dropout_kernel,
                         TG_ARGS(tg_arg_view(&x), tg_arg_view(&y), tg_arg_index_view(p->in[1]),
                                 tg_arg_attr("p"), tg_arg_attr("seed"), tg_arg_const(tg_cols(&x) % 2 == 0)));
}

#define DROPOUT(name, input, output, description, ...)                                                       \
    TG_OP(name, .doc = (description),                                                                        \
          .inputs = {{input, "[...]", TG_FLOATS},                                                            \
                     {"offset", "[]", TG_TYPE(TG_I64), .optional = true, .fill = fill_offset}},              \
          .outputs = {{output, "[...]", .like = (input), .in_place = (input)}},                              \
          .attrs = {{"p", TG_ATTR_FLOAT, .fallback.f = 0.5, .max = 1, .runtime = true,                       \
                     .doc = "The chance that an element is dropped."},                                       \
                    TGI_SEED_ATTR},                                                                          \
          .reference = reference, .error = tgi_elementwise_error,                                            \
          .cases = TG_LINES(TGI_ELEMENTWISE_CASES("offset=1"), "shape=300 p=0,0.1,1 seed=-12345678901"),     \
          __VA_ARGS__);                                                                                      \
    TG_TILE_IMPL(name, .plan = plan)

DROPOUT(
    dropout, "x", "y",
    "y = 0 with chance p, else x / (1 - p). Element i, in row-major order, draws from counter offset + i / 2 "
    "under the seed, so the mask is the same on every backend and in every layout. For a fresh mask, "
    "change the seed or advance the offset by the number of elements.",
    .backward = "dropout_backward");
DROPOUT(dropout_backward, "grad", "dx",
        "The gradient of dropout's input, given the same p, seed and offset.", );
