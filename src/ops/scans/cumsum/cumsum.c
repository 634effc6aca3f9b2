/* cumsum, and its backward, which is the sum in the other direction. */
#include "common/family.h"
#include "rows/common/costly_rows.h"

static bool sums_from_end(const tg_problem *p) {
    bool is_backward = p->op->backward == NULL;
    return tg_attr_int(p, "reverse") != is_backward;
}

static tg_tensor in_order_of_summing(const tg_problem *p, const tg_tensor *tensor) {
    if (!sums_from_end(p) || tg_element_count(tensor) == 0)
        return *tensor;
    tg_tensor reversed = tg_narrow(tensor, -1, tg_cols(tensor) - 1, 1);
    reversed.shape[tensor->rank - 1] = tg_cols(tensor);
    reversed.stride[tensor->rank - 1] = -tensor->stride[tensor->rank - 1];
    return reversed;
}

static void reference(const tg_problem *p) {
    tg_tensor x = in_order_of_summing(p, p->in[0]), y = in_order_of_summing(p, p->out[0]);
    for (int64_t row = 0, rows = tg_rows(&x), cols = tg_cols(&x); row < rows; row++) {
        double total = 0;
        for (int64_t col = 0; col < cols; col++) {
            total += tg_get_at(&x, row, col);
            tg_set_at(&y, row, col, total);
        }
    }
}

TG_TILE_KERNEL(cumsum);

static tg_status plan(tg_planner *planner, const tg_problem *p) {
    tg_tensor x = *p->in[0], y = *p->out[0];
    const tg_arg *args = TG_ARGS(tg_arg_view(&x), tg_arg_view(&y), tg_arg_const(sums_from_end(p)));
    bool is_contiguous =
        x.stride[x.rank - 1] == 1 && y.stride[y.rank - 1] == 1; /* or each element has an address */
    return is_contiguous ? tg_plan_rows_holding(planner, &cumsum_kernel, 0, args)
                         : tgi_plan_costly_rows(planner, &cumsum_kernel, args);
}

#define CUMSUM(name, x, y, description, ...)                                                                 \
    TG_OP(name, .doc = (description), .inputs = {{x, "[..., N]", TG_FLOATS}},                                \
          .outputs = {{y, "[..., N]", TG_TYPE(TG_F32), x, .in_place = (x)}},                                 \
          .attrs = {{"reverse", TG_ATTR_BOOL, .doc = "cumsum's sums start from the end of the row."}},       \
          .reference = reference, .splits = "...", .independent = "...",                                     \
          .cases = TG_LINES("batch=19 N=264", "dtype=f32 batch=2x3 N=1,131 reverse=1",                       \
                            "dtype=bf16 batch=2 N=8200 reverse=0,1 " y ".dtype=f32"),                        \
          .large_cases = TGI_LARGE_ROW_CASES(""), __VA_ARGS__);                                              \
    TG_TILE_IMPL(name, .plan = plan)

CUMSUM(cumsum, "x", "y", "y[i] = the sum of x[0] to x[i] along the last axis, summed in f32.",
       .backward = "cumsum_backward");
CUMSUM(cumsum_backward, "grad", "dx",
       "The gradient of cumsum's input: the cumsum of grad in the other direction.", );
