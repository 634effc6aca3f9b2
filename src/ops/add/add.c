#include <tilegym/op.h>

static void reference(const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *y = p->out[0];
    for (int64_t i = 0, count = tg_element_count(y); i < count; i++)
        tg_set(y, i, tg_get(a, i) + tg_get(b, i));
}

TG_OP(add, .doc = "y = a + b, with NumPy's broadcasting.",
      .inputs = {{"a", "[...]", TG_FLOATS, .broadcast = true},
                 {"b", "[...]", .like = "a", .broadcast = true}},
      .outputs = {{"y", "[...]", .like = "a", .in_place = "a b"}}, .reference = reference,
      .independent = "...",
      .cases = TG_LINES("shape=1,7,1024,4104,70001", "shape=3x5,33x264,130x1025,2x3x5x8",
                        "shape=33x264 b.shape=264,33x1,1", "shape=4x5x24 a.shape=4x1x24 b.shape=5x1"),
      .large_cases = TG_LINES("dtype=bf16 shape=58255x36872"));

TG_TILE_KERNEL(add);
TG_TILE_KERNEL(add_gathered);

static bool rows_are_contiguous(const tg_tensor *t) { return tg_cols(t) == 1 || t->stride[t->rank - 1] == 1; }

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_tensor *a = p->in[0], *b = p->in[1], *y = p->out[0];
    bool direct = rows_are_contiguous(a) && rows_are_contiguous(b) && rows_are_contiguous(y);
    return tg_plan_elementwise(planner, direct ? &add_kernel : &add_gathered_kernel,
                               TG_ARGS(tg_arg_view(a), tg_arg_view(b), tg_arg_view(y)));
}

TG_TILE_IMPL(add, .plan = plan);
