/* Axes that are formulas over extents and attributes. */
#include "fixture.h"

static void nothing(const tg_problem *problem) { (void)problem; }

static tg_op op = {
    .name = "window",
    .inputs = {{"scales", "[ceil(H/4), R/2]", TG_FLOATS},
               {"x", "[H, R]", TG_FLOATS},
               {"bias", "[k]", TG_FLOATS, .optional = true, .broadcast = true}},
    .outputs = {{"y", "[(H + 2*padding - R)/stride + 1, k]", .like = "x"}},
    .attrs = {{"padding", TG_ATTR_INT},
              {"stride", TG_ATTR_INT, .fallback.i = 1},
              {"k", TG_ATTR_INT, .fallback.i = 3}},
    .reference = nothing,
};
static const tg_table table = {TG_ABI_VERSION, "formulas", .ops = (const tg_op *const[]){&op, NULL}};
static tg_tensor scales, image, result;

TestSuite(formulas, .init = register_fixture);

static tg_call window(int64_t height, int64_t width, int64_t padding, int64_t stride) {
    MUST(tg_register(&table));
    scales = F32(NULL, (height + 3) / 4, width / 2);
    image = F32(NULL, height, width);
    return (tg_call){.in = {&scales, &image},
                     .out = {&result},
                     .attrs = {tg_int("padding", padding), tg_int("stride", stride)}};
}

Test(formulas, give_outputs_their_shapes) {
    /* H, R, padding, stride, and the answer. In the last, -1/2 rounds down to -1. */
    static const int64_t rows[][5] = {{9, 3, 0, 1, 7}, {224, 7, 3, 2, 112}, {8, 3, 1, 3, 3}, {2, 3, 0, 2, 0}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        tg_call query = window(rows[i][0], rows[i][1], rows[i][2], rows[i][3]);
        query.attrs[2] = tg_int("k", 5);
        MUST(tg_infer("window", &query));
        cr_expect(result.rank == 2 && result.shape[0] == rows[i][4] && result.shape[1] == 5, "row %zu", i);
    }
}

Test(formulas, are_checked_even_before_the_operand_that_gives_their_names) {
    tg_call query = window(9, 3, 0, 1);
    scales.shape[0] = 2;
    REFUSED(tg_infer("window", &query), TG_ERR_SHAPE,
            "input scales has shape [2, 1]; expected [ceil(H/4), R/2], where H = 9 from input x, which makes "
            "that extent 3");
    query = window(9, 3, 0, 2);
    result = F32(NULL, 7, 3);
    tg_bound_problem bound;
    REFUSED(tg_problem_bind("window", &query, &bound), TG_ERR_SHAPE, "output y has shape [7, 3]",
            "R = 3 from input x, padding = 0, stride = 2, which makes that extent 4");
}

Test(formulas, broadcast) {
    tg_call query = window(9, 3, 0, 1);
    tg_tensor bias = F32(NULL, 1);
    query.in[2] = &bias;
    result = F32(NULL, 7, 3);
    tg_bound_problem bound;
    MUST(tg_problem_bind("window", &query, &bound));
    cr_expect(bound.in[2].shape[0] == 3 && bound.in[2].stride[0] == 0);
    bias = F32(NULL, 2);
    REFUSED(tg_infer("window", &query), TG_ERR_SHAPE, "broadcasts to [k], where k = 3");
}

Test(formulas, without_a_value_are_refused) {
    tg_call queries[] = {window(2, 5, 0, 1), window(2, 5, 2, 0), window(2, 5, INT64_MAX - 1, 1)};
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++)
        REFUSED(tg_infer("window", &queries[i]), TG_ERR_SHAPE, "negative, divides by zero or overflows",
                "H = 2 from input x");
}

Test(formulas, that_cannot_work_are_refused_with_the_op) {
    static const char *const faults[][2] = {{"[ceil(H)]", "other than a division"},
                                            {"[H/strides]", "strides is only in formulas"},
                                            {"[(((((((((H)))))))))]", "more than 8 brackets"}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        op.outputs[0].shape = faults[i][0];
        REFUSED(tg_register(&table), TG_ERR_PLUGIN, faults[i][1]);
    }
    op.attrs[2].runtime = true;
    REFUSED(tg_register(&table), TG_ERR_PLUGIN, "input bias: its shape \"[k]\" uses the attribute k");
}
