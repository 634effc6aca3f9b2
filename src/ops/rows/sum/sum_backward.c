#include "common/family.h"

static void reference(const tg_problem *p) {
    const tg_tensor *dx = p->out[0];
    for (int64_t i = 0, count = tg_element_count(dx); i < count; i++)
        tg_set(dx, i, tg_get(p->in[0], i / tg_cols(dx)));
}

TG_OP(sum_backward, .doc = "The gradient of sum's input: each row repeats one element of grad.",
      .inputs = {{"grad", "[...]", TG_FLOATS}}, .outputs = {{"dx", "[..., length]", TG_FLOATS, "grad"}},
      .attrs = {{"length", TG_ATTR_INT, .max = 0x1p48, .required = true, .doc = "The length of sum's rows."}},
      .reference = reference, .splits = "...", .independent = "...", .error = tgi_no_error,
      .cases = TG_LINES("shape=37 length=264", "dtype=f32 shape=2x3 length=0,1,1031 dx.dtype=bf16"),
      .large_cases = TG_LINES("dtype=bf16 shape=524289 length=4096"));

TG_TILE_KERNEL(repeat_along_rows);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    return tg_plan_tiles(planner, &repeat_along_rows_kernel,
                         TG_ARGS(tg_arg_view(p->out[0]), tg_arg_column(p->in[0])));
}

TG_TILE_IMPL(sum_backward, .plan = plan);
