#include <tilegym/op.h>

static void reference(const tg_problem *p) { (void)p; /* a kernel that strays has no right answer */ }

TG_OP(tile_stray, .doc = "Makes the mistakes that the cpu backend reports.",
      .inputs = {{"x", "[B, M, N]", TG_TYPE(TG_F32) | TG_TYPE(TG_I32)}},
      .outputs = {{"y", "[N]", TG_TYPE(TG_F32)}},
      .attrs = {{"way", TG_ATTR_STR,
                 .choices = "element load store slice row_range counting subtile unawaited misordered"},
                {"row", TG_ATTR_INT},
                {"col", TG_ATTR_INT},
                {"last_argument", TG_ATTR_STR, .choices = "right float missing"}},
      .reference = reference);

TG_TILE_KERNEL(tile_stray);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    const tg_arg last[] = {tg_arg_attr("col"), tg_arg_float(1), {.kind = TG_ARG_END}};
    tg_arg x = p->in[0]->dtype == TG_F32 ? tg_arg_view(p->in[0]) : tg_arg_index_view(p->in[0]);
    return tg_record(planner,
                     &(tg_launch){.kernel = &tile_stray_kernel, .tile = {1}, .blocks = tg_dim(p, "N")},
                     TG_ARGS(x, tg_arg_view(p->out[0]), tg_arg_int(tg_attr_int(p, "way")), tg_arg_attr("row"),
                             last[tg_attr_int(p, "last_argument")]));
}

TG_IMPL(tile_stray, cpu, .plan = plan);
