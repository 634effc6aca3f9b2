/* What tg_register accepts, and what the registry then shows. */
#include "fixture.h"

#include <math.h>
#include <string.h>

static void reference(const tg_problem *p) { tg_set(p->out[0], 0, 1); }

static const tg_op good_op = {
    .name = "extra",
    .inputs = {{"a", "[..., M, 2N]", .types = TG_FLOATS}, {"b", " [ B + 1 , 4 ] ", .like = "a"}},
    .outputs = {{"c", "[N]", .like = "a"}},
    .attrs = {{"flip", .type = TG_ATTR_BOOL}, {"rate", .type = TG_ATTR_FLOAT}},
    .reference = reference,
};
static const tg_impl good_impl = {.op = "times",
                                  .backend = "keen",
                                  .plan = record_reference,
                                  .toolchain = TG_TOOLCHAIN_HOST,
                                  .priority = 500};

static tg_op op;
static tg_impl impl;
static const tg_op *ops[3];
static const tg_impl *impls[3];
static tg_table table;

static void reset_table(void) {
    op = good_op;
    impl = good_impl;
    ops[0] = &op;
    impls[0] = &impl;
    ops[1] = NULL;
    impls[1] = NULL;
    table = (tg_table){.abi_version = TG_ABI_VERSION, .name = "extras", .ops = ops, .impls = impls};
}

static void set_up(void) {
    register_fixture();
    reset_table();
}

TestSuite(registry, .init = set_up);

static void expect_nothing_added(void) {
    cr_expect_eq(tg_op_find("extra", NULL), TG_ERR_NOT_FOUND);
    cr_expect_eq(tg_backend_list_check("keen"), TG_ERR_NOT_FOUND);
    cr_expect_null(tg_table_at(2));
}

#define REFUSED_WITH(change, ...)                                                                            \
    do {                                                                                                     \
        (change);                                                                                            \
        REFUSED(tg_register(&table), TG_ERR_PLUGIN, "table \"extras\" is refused", __VA_ARGS__);             \
        expect_nothing_added();                                                                              \
        reset_table();                                                                                       \
    } while (0)

Test(registry, a_bad_pattern_is_refused) {
    const char *const *shape =
        TG_LINES("", "M", "[M", "[M N]", "[M,]", "[,M]", "[M, ...]", "[... M]", "[M]x", "[0N]", "[M+]",
                 "[M*]", "[(M]", "[M)]", "[-1]", "[99999999999]", "[1,1,1,1,1,1,1,1,1]");
    for (; *shape; shape++)
        REFUSED_WITH(op.inputs[1].shape = *shape, "op extra: input b: its shape", *shape);
    REFUSED_WITH(op.inputs[1].shape = NULL, "input b: its shape");
    REFUSED_WITH((op.inputs[1].shape = "[A,B,C,D,E,F,G,H]", op.outputs[0].shape = "[P,Q,R,S,T,U,V]"),
                 "16 names");
}

Test(registry, a_bad_second_shape_is_refused) {
    REFUSED_WITH(op.inputs[0].when_given.input = "a", "input a: its when_given names \"a\"");
    REFUSED_WITH(op.inputs[0].when_given.shape = "[M]", "which is no optional input");
    REFUSED_WITH((op.inputs[1].optional = true, op.inputs[0].when_given.input = "b",
                  op.inputs[0].when_given.shape = "[1, 1, 1, 1, 1]"),
                 "its when_given shape \"[1, 1, 1, 1, 1]\"");
}

Test(registry, a_bad_schema_is_refused) {
    REFUSED_WITH(op.name = "two words", "op name \"two words\"");
    REFUSED_WITH(op.reference = NULL, "op extra: it has no reference");
    REFUSED_WITH(op.outputs[0] = op.outputs[1], "it has no output");
    REFUSED_WITH(op.reserved[0] = 1, "reserved");
    REFUSED_WITH(op.inputs[1].name = "a", "two inputs are named a");
    REFUSED_WITH(op.outputs[2] = op.inputs[1], "output b follows a gap");
    REFUSED_WITH(op.inputs[0].like = "b", "input a: it is like \"b\", which is no earlier operand");
    REFUSED_WITH(op.inputs[0].types = 0, "neither types nor like");
    REFUSED_WITH(op.inputs[0].types = TG_F32, "not made by TG_TYPE");
    REFUSED_WITH(op.outputs[0].in_place = "a z", "output c: its in_place names \"z\"");
    REFUSED_WITH(op.inputs[1].in_place = "a", "only an output");
    REFUSED_WITH(op.outputs[0].broadcast = true, "only an input");
    REFUSED_WITH(op.inputs[0].exact_axes = 1, "need broadcast");
    REFUSED_WITH(op.inputs[0].transposed_by = "rate", "\"rate\", which is no plan-time bool");
    REFUSED_WITH(op.outputs[0].transposed_by = "flip", "fewer than two axes");
    REFUSED_WITH(op.attrs[1].name = "flip", "two attributes are named flip");
    REFUSED_WITH(op.attrs[1].name = "N", "uses the attribute N; expected an int");
    REFUSED_WITH(op.attrs[1].name = "dtype", "\"dtype\" would mean two things");
    REFUSED_WITH(op.attrs[1].type = TG_ATTR_NONE, "attribute rate has type 0");
    REFUSED_WITH(op.attrs[1].type = TG_ATTR_STR, "no choices");
    REFUSED_WITH(op.independent = "... K", "independent names \"K\"");
    REFUSED_WITH(op.added = "biass", "added names \"biass\"");
}

Test(registry, an_attribute_that_would_not_work_as_declared_is_refused) {
    tg_attr_spec *rate = &op.attrs[1];
    REFUSED_WITH(rate->min = 1, "attribute rate has min 1 and max 0");
    REFUSED_WITH(rate->max = NAN, "attribute rate has min 0 and max nan");
    REFUSED_WITH((rate->min = 1, rate->max = 2), "by default, attribute rate is 0; expected 1 to 2");
    REFUSED_WITH(rate->fallback.f = NAN, "by default, attribute rate is NaN");
    REFUSED_WITH((rate->optional = true, rate->required = true), "attribute rate is optional; expected");
    REFUSED_WITH((rate->optional = true, rate->fallback.f = 1), "attribute rate is optional; expected");
    REFUSED_WITH(op.attrs[0].fallback.i = 2, "by default, attribute flip is 2");
    REFUSED_WITH((*rate = (tg_attr_spec){"mode", TG_ATTR_STR, .fallback.s = "up", .choices = "down up"}),
                 "attribute mode has a fallback");
    REFUSED_WITH((rate->type = TG_ATTR_STR, rate->choices = "down, up"),
                 "choices \"down, up\"; expected words");
    for (const char *const *name = TG_LINES("a", "backend", "out", "stream", "want"); *name; name++)
        REFUSED_WITH(rate->name = *name, *name, "two things in a call from Python");

    *rate = (tg_attr_spec){"rate", TG_ATTR_FLOAT, .min = 1, .max = INFINITY, .required = true};
    MUST(tg_register(&table));
    tg_tensor b = F32(inputs, 2, 4), c = {0};
    MUST(tg_infer("extra", &(tg_call){.in = {&x, &b}, .out = {&c}, .attrs = {tg_float("rate", INFINITY)}}));
}

Test(registry, a_bad_table_is_refused_whole) {
    REFUSED_WITH(table.abi_version = 2, "ABI version 2", "ABI version 1");
    REFUSED_WITH(ops[1] = &good_op, "op extra is already registered");
    REFUSED_WITH(op.name = "times", "op times is already registered");
    REFUSED_WITH(impls[1] = &good_impl, "backend keen of op times is already registered");
    REFUSED_WITH(impl.backend = "even", "backend even of op times is already registered");
    REFUSED_WITH(impl.backend = "reference", "backend reference of op times is already registered");
    REFUSED_WITH(impl.backend = "a,b", "\"a,b\"");
    REFUSED_WITH(impl.op = "extr", "backend keen is for an unknown op \"extr\"; did you mean \"extra\"?");
    REFUSED_WITH(impl.plan = NULL, "backend keen of op times has no plan");
    const tg_benchmark *benchmarks[] = {&(tg_benchmark){.op = "gone"}, NULL};
    REFUSED_WITH(table.benchmarks = benchmarks, "a benchmark is for an unknown op \"gone\"");
    benchmarks[0] = &(tg_benchmark){.op = "extra", .reserved = {1}};
    REFUSED_WITH(table.benchmarks = benchmarks, "the benchmark of extra has reserved fields");
    MUST(tg_register(&table));
}

Test(registry, a_new_backend_takes_over_calls_that_were_cached) {
    const tg_plan *plan;
    MUST(tg_plan_lookup("times", &call, &plan));
    MUST(tg_register(&table));
    MUST(tg_register(&table));
    cr_expect_str_eq(tg_plan_backend(plan), "even");
    MUST(tg_plan_lookup("times", &call, &plan));
    cr_expect_str_eq(tg_plan_backend(plan), "keen");
    cr_expect(tg_table_at(2) == &table && !tg_table_at(3));
}

static const char *backend_of(tg_attr attr, tg_tensor *total) {
    const tg_plan *plan;
    MUST(tg_plan_lookup("times", &(tg_call){.in = {&x}, .out = {&y, total}, .attrs = {attr}}, &plan));
    return tg_plan_backend(plan);
}

Test(registry, a_backend_gets_only_the_later_options_that_it_takes) {
    MUST(tg_register(&table));
    tg_tensor total = tg_view(outputs + ROOM / 2, TG_F32, TG_HOST, x.rank - 1, x.shape);
    cr_expect_str_eq(backend_of(tg_int("level", 1), NULL), "keen");
    cr_expect_str_neq(backend_of(tg_int("level", 2), NULL), "keen");
    cr_expect_str_neq(backend_of(tg_int("level", 1), &total), "keen");
    MUST(tg_dispatch("times", &call));
    call.attrs[0] = tg_float("factor", 3);
    cr_expect_eq(tg_dispatch("times", &call), TG_ERR_UNSUPPORTED);
    cr_expect_not_null(strstr(tg_last_error(), "uses factor"), "%s", tg_last_error());
}

Test(registry, a_backend_gets_those_that_it_names) {
    impl.takes = "factor level";
    MUST(tg_register(&table));
    cr_expect_str_eq(backend_of(tg_int("level", 2), NULL), "keen");
    call.attrs[0] = tg_float("factor", 3);
    MUST(tg_dispatch("times", &call));
}

Test(registry, ops_come_sorted_and_backends_by_priority) {
    impl.backend = "hopper"; /* a built-in name overrides toolchain and priority */
    MUST(tg_register(&table));
    for (size_t i = 1; tg_op_at(i); i++)
        cr_expect_lt(strcmp(tg_op_at(i - 1)->name, tg_op_at(i)->name), 0);

    const tg_op *times;
    MUST(tg_op_find("times", &times));
    const char *const *order = TG_LINES("kernel", "hopper", "even", "reference", "scripted_gpu", "scripted");
    for (size_t i = 0; order[i]; i++)
        cr_expect_str_eq(tg_impl_at(times, i)->backend, order[i]);
    cr_expect_null(tg_impl_at(times, 6));
    cr_expect_eq(tg_impl_at(times, 0)->toolchain, TG_TOOLCHAIN_NVRTC);
    cr_expect(tg_impl_at(times, 1)->toolchain == TG_TOOLCHAIN_NVRTC && tg_impl_at(times, 1)->priority == 300);
    MUST(tg_backend_list_check("hopper,cuda,cpu,reference,cutile,cublas,even"));
}

Test(registry, patterns_are_parsed) {
    MUST(tg_register(&table));
    cr_expect_str_eq(tg_dim_name(&op, 2), "B");
    cr_expect_null(tg_dim_name(&op, 3));
    const tg_pattern *a = tg_operand_pattern(&op, &op.inputs[0]), *b = tg_operand_pattern(&op, &op.inputs[1]);
    cr_expect(a->has_batch && a->rank == 2 && a->axis[1].index == 1 && a->axis[1].scale == 2);
    cr_expect(!b->has_batch && b->axis[0].offset == 1 && b->axis[1].index == -1 && b->axis[1].offset == 4);
    cr_expect_null(tg_operand_pattern(&good_op, &good_op.inputs[0]));
}

Test(registry, an_extent_that_only_an_output_has_cannot_be_inferred) {
    op.inputs[0] = op.inputs[1] = op.inputs[2];
    op.outputs[0] = (tg_operand_spec){"c", "[N]", .types = TG_FLOATS};
    MUST(tg_register(&table));
    y = F32(outputs, 1);
    REFUSED(tg_infer("extra", &(tg_call){.out = {&y}}), TG_ERR_SHAPE,
            "do not determine the shape [N] of output c");
    MUST(tg_dispatch("extra", &(tg_call){.out = {&y}}));
    cr_expect_eq(outputs[0], 1);
}
