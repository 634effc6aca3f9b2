#include <tilegym/tiling.h>

static void reference(const tg_problem *p) {
    for (int64_t at = 0; at < tg_element_count(p->in[0]); at++)
        tg_set(p->out[0], at, tg_get(p->in[0], at));
}

TG_OP(tile_debug, .doc = "print and assert_that.", .inputs = {{"x", "[2, 3]", TG_TYPE(TG_F32)}},
      .outputs = {{"y", "[2, 3]", .like = "x"}},
      .attrs = {{"limit", TG_ATTR_FLOAT, {.f = 100}, .runtime = true}}, .reference = reference,
      .cases = TG_LINES("dtype=f32"));

TG_TILE_KERNEL(tile_debug);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_arg *args = TG_ARGS(tg_arg_view(p->in[0]), tg_arg_view(p->out[0]), tg_arg_attr("limit"));
    tg_launch launch = tg_tile_launch(planner, &tile_debug_kernel, TG_SIZES({{2, 4}}), args);
    launch.blocks = 1;
    return tg_record(planner, &launch, args);
}

TG_TILE_IMPL(tile_debug, .plan = plan);
