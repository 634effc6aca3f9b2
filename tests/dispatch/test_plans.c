/* What a plan accepts in a run, its workspace, and what a backend may record. */
#include "fake_gpu.h"
#include "fixture.h"

#include <math.h>

static tg_plan *plan;

static void destroy_plan(void) { tg_plan_destroy(plan); }

TestSuite(plans, .init = register_fixture, .fini = destroy_plan);

Test(plans, a_run_takes_new_pointers_and_runtime_attributes) {
    x.data = inputs + 1;
    y.data = NULL;
    MUST(tg_plan_create("times", &call, &plan));
    x.data = inputs + 8; /* better aligned than planned */
    y.data = outputs + 4;
    call.attrs[5] = tg_float("factor", 10);
    call.attrs[6] = tg_str("mode", "plain"); /* the default, spelt out */
    MUST(tg_plan_run(plan, &call));
    cr_expect(outputs[3] == UNTOUCHED && outputs[4] == 90 && outputs[11] == 160);
}

Test(plans, a_run_refuses_every_other_change) {
    MUST(tg_plan_create("times", &call, &plan));
    const tg_tensor planned = x;
#define REFUSED_AFTER(change, ...)                                                                           \
    do {                                                                                                     \
        tg_call run = call;                                                                                  \
        (change);                                                                                            \
        REFUSED(tg_plan_run(plan, &run), __VA_ARGS__);                                                       \
        x = planned;                                                                                         \
    } while (0)
    REFUSED_AFTER(x.shape[0] = 1, TG_ERR_SHAPE, "times: input x is f32 [1, 4]", "made for f32 [2, 4]");
    REFUSED_AFTER(x.stride[0] = 8, TG_ERR_SHAPE, "strides [8, 1], but", "strides [4, 1]");
    REFUSED_AFTER(x.rank = 100, TG_ERR_SHAPE, "rank 100");
    REFUSED_AFTER(x.dtype = TG_F16, TG_ERR_DTYPE, "input x is f16");
    REFUSED_AFTER(x.device = TG_CUDA(0), TG_ERR_DEVICE, "on cuda:0, but the plan was made for cpu");
    REFUSED_AFTER(x.data = inputs + 2, TG_ERR_ARGUMENT, "aligned to 8 bytes, but the plan was made for 16");
    REFUSED_AFTER(x.data = NULL, TG_ERR_ARGUMENT, "data is NULL");
    REFUSED_AFTER(x.data = outputs + 4, TG_ERR_OVERLAP, "output y overlaps input x");
    REFUSED_AFTER(run.in[0] = NULL, TG_ERR_ARGUMENT, "input x is NULL, but the plan was made with it");
    REFUSED_AFTER(run.in[1] = &x, TG_ERR_ARGUMENT, "input gain is set, but the plan was made without it");
    REFUSED_AFTER(run.out[5] = &y, TG_ERR_ARGUMENT, "a surplus operand");
    REFUSED_AFTER(run.attrs[0] = tg_str("mode", "negate"), TG_ERR_ARGUMENT, "mode is negate, but",
                  "for plain");
    REFUSED_AFTER(run.attrs[0] = tg_float("factor", -1), TG_ERR_ARGUMENT, "expected 0 to 100");
    REFUSED_AFTER(run.backend = "reference", TG_ERR_ARGUMENT, "backend list is \"reference\"");
    REFUSED_AFTER(run.reserved[0] = 1, TG_ERR_ARGUMENT, "reserved");
    MUST(tg_plan_run(plan, &call));
}

Test(plans, a_described_plan_compiles_on_request_and_does_not_run) {
    tg_target target;
    fake_gpu.count = 0;
    MUST(tg_describe_target("sm_100", &target));
    MUST(tg_plan_describe("times", &call, &target, &plan));
    cr_expect_str_eq(tg_plan_backend(plan), "kernel");
    cr_expect_eq(fake_gpu.prepared, 0);
    cr_assert_eq(tg_plan_step_count(plan), 1);
    const tg_launch *launch = tg_plan_launch(plan, 0);
    cr_expect(launch->blocks == 3 && launch->slices == 1 && launch->cluster == 1);
    cr_expect_null(tg_plan_launch(plan, 1));

    tg_kernel_report report;
    MUST(tg_plan_kernel_key(plan, 0, &report));
    cr_expect_str_eq(report.key, "fixture for 100");
    cr_expect_eq(report.registers, 0);
    MUST(tg_plan_compile(plan, 0, &report));
    cr_expect_eq(report.registers, 32);
    REFUSED(tg_plan_compile(plan, 1, &report), TG_ERR_ARGUMENT, "no step 1 in a plan of 1");
    REFUSED(tg_plan_run(plan, &call), TG_ERR_ARGUMENT, "does not run");
}

Test(plans, a_target_that_is_half_filled_in_is_refused) {
    tg_target whole, target;
    MUST(tg_describe_target("sm_90a", &whole));
    int32_t *const fields[] = {&target.arch, &target.sm_count, &target.shared_bytes};
    for (int i = 0; i < 3; i++) {
        target = whole;
        *fields[i] = -1;
        REFUSED(tg_plan_describe("times", &call, &target, &plan), TG_ERR_ARGUMENT, " -1", "all positive");
    }
    target = (tg_target){.arch = 90};
    REFUSED(tg_plan_describe("times", &call, &target, &plan), TG_ERR_ARGUMENT, "arch 90, sm_count 0");
    whole.reserved[3] = 1;
    REFUSED(tg_plan_describe("times", &call, &whole, &plan), TG_ERR_ARGUMENT, "target's reserved fields");
    MUST(tg_plan_describe("times", &call, &(tg_target){0}, &plan));
    cr_expect_str_eq(tg_plan_backend(plan), "even");
}

/* ---- Workspaces ---- */

static void *workspace_seen;

static tg_status note_workspace(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)p, (void)stream;
    workspace_seen = workspace;
    ((char *)workspace)[256 + 39] = 1;
    return TG_OK;
}

static tg_status use_scratch(tg_planner *planner, const tg_problem *p) {
    (void)p;
    tg_tensor first = tg_scratch(planner, TG_BOOL, SHAPE(3)),
              second = tg_scratch(planner, TG_F32, SHAPE(2, 5));
    cr_expect_eq((char *)second.data - (char *)first.data, 256);
    return tg_record_callback(planner, &(tg_callback){.run = note_workspace});
}

Test(plans, a_run_needs_the_callers_workspace) {
    script = use_scratch;
    call.backend = "scripted";
    MUST(tg_plan_create("times", &call, &plan));
    cr_assert_eq(tg_plan_workspace_size(plan), 296);
    REFUSED(tg_plan_run(plan, &call), TG_ERR_ARGUMENT,
            "workspace has 0 bytes, but backend scripted needs 296");
    call.workspace = inputs + 65;
    call.workspace_size = 295;
    REFUSED(tg_dispatch("times", &call), TG_ERR_ARGUMENT, "workspace has 295 bytes");
    call.workspace_size = 296;
    REFUSED(tg_plan_run(plan, &call), TG_ERR_ARGUMENT, "not aligned to 256 bytes");
    call.workspace = inputs;
    REFUSED(tg_plan_run(plan, &call), TG_ERR_OVERLAP, "workspace", "overlaps input x");
    call.workspace = inputs + 64;
    MUST(tg_plan_run(plan, &call));
    cr_expect_eq(workspace_seen, inputs + 64);
}

Test(plans, dispatch_finds_a_workspace_itself) {
    script = use_scratch;
    call.backend = "scripted,scripted_gpu";
    MUST(tg_dispatch("times", &call));
    cr_expect(workspace_seen && (uintptr_t)workspace_seen % 256 == 0);
    move_to(TG_CUDA(0));
    MUST(tg_dispatch("times", &call));
    cr_expect(fake_gpu.loans == 1 && fake_gpu.loans_out == 0);
}

/* ---- Recording ---- */

static tg_status plan_by(tg_status (*steps)(tg_planner *, const tg_problem *), tg_device device) {
    script = steps;
    move_to(device);
    call.backend = device == TG_HOST ? "scripted" : "scripted_gpu";
    tg_plan_destroy(plan);
    return tg_plan_create("times", &call, &plan);
}

static tg_launch launch = {.kernel = &fixture_kernel, .blocks = 1, .threads = 32};

static tg_status record_all_kinds(tg_planner *planner, const tg_problem *p) {
    cr_expect(isnan(tg_attr_float(p, "factor")), "a run-time attribute's value reached plan()");
    cr_expect_eq(tg_planner_target(planner)->arch, 90);
    cr_expect_eq(tg_planner_toolchain(planner), TG_TOOLCHAIN_NVRTC);
    tg_tensor tail = tg_narrow(p->in[0], -1, 1, 3), row = tg_scratch(planner, TG_F16, SHAPE(5));
    cr_expect(tg_alignment(p->in[0]) == 4 && tg_alignment(&tail) == 4 && tg_alignment(p->out[0]) == 16);
    tg_record(planner, &(tg_launch){.kernel = &fixture_kernel}, NULL); /* no blocks */
    return tg_record(planner, &launch,
                     TG_ARGS(tg_arg_view(&tail), tg_arg_view(&row), tg_arg_column(&row),
                             tg_arg_view(p->in[1]), tg_arg_index_view(NULL), tg_arg_attr("level")));
}

Test(plans, engines_get_matrices_with_stand_in_addresses) {
    x.data = inputs + 1;
    MUST(plan_by(record_all_kinds, TG_CUDA(0)));
    cr_expect_eq(tg_plan_step_count(plan), 1);
    MUST(tg_dispatch("times", &call));
    cr_assert_eq(fake_gpu.last_run.step->arg_count, 6);
    const tg_arg *args = fake_gpu.last_run.step->args;
    cr_expect(tgi_stand_in_slot(args[0].tensor.data) == 0 && tgi_stand_in_offset(args[0].tensor.data) == 4);
    cr_expect_eq(tgi_stand_in_slot(args[1].tensor.data), TGI_WORKSPACE_SLOT);
    cr_expect(args[1].tensor.rank == 2 && args[1].tensor.shape[0] == 1 && args[1].tensor.shape[1] == 5);
    cr_expect(args[2].tensor.rank == 2 && args[2].tensor.shape[0] == 5 && args[2].tensor.shape[1] == 1);
    cr_expect(args[3].absent && args[3].tensor.dtype == TG_F32 && args[3].tensor.rank == 2);
    cr_expect(args[4].absent && args[4].tensor.dtype == TG_I64);
    cr_expect_eq(args[5].value.i, 2);

    tg_plan_destroy(plan);
    plan = NULL;
    cr_expect(fake_gpu.prepared == 2 && fake_gpu.released == 1);
}

static tg_arg (*make_arg)(tg_planner *planner, const tg_problem *p);

/* It drops tg_record's status, which must stand all the same. */
static tg_status record_carelessly(tg_planner *planner, const tg_problem *p) {
    tg_record(planner, &launch, TG_ARGS(make_arg ? make_arg(planner, p) : tg_arg_int(0)));
    return record_reference(planner, p), TG_OK;
}

#define ARG_MAKER(name, ...)                                                                                 \
    static tg_arg name(tg_planner *planner, const tg_problem *p) {                                           \
        (void)planner, (void)p;                                                                              \
        return __VA_ARGS__;                                                                                  \
    }
#define VIEW_OF(tensor) tg_arg_view((tg_tensor[]){tensor})
ARG_MAKER(real_address, tg_arg_view(&x))
ARG_MAKER(too_wide, VIEW_OF(tg_view(p->in[0]->data, TG_F32, TG_HOST, SHAPE(9))))
ARG_MAKER(bad_narrowing, VIEW_OF(tg_narrow(p->in[0], 1, 2, 3)))
ARG_MAKER(huge_scratch, VIEW_OF(tg_scratch(planner, TG_F32, SHAPE(INT64_MAX))))
ARG_MAKER(misspelt_attr, tg_arg_attr("facter"))
ARG_MAKER(of_a_later_version, (tg_arg){.kind = TG_ARG_INT, .reserved = {1}})

Test(plans, an_authors_bad_argument_is_caught) {
    make_arg = real_address;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_ARGUMENT, "kernel fixture: argument 0",
            "of no operand");
    make_arg = too_wide;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_ARGUMENT,
            "bytes 0 to 36 of memory that has 0 to 32");
    make_arg = bad_narrowing;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_SHAPE, "argument 0 has rank -1");
    make_arg = huge_scratch;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_SHAPE, "a scratch tensor", "overflows");
    make_arg = misspelt_attr;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_NOT_FOUND, "\"facter\"; did you mean \"factor\"?");
    make_arg = of_a_later_version;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_ARGUMENT, "argument 0 has reserved fields");
    cr_expect(plans_made == 6 && plans_destroyed == 6);
}

Test(plans, an_authors_bad_launch_is_caught) {
    REFUSED(plan_by(record_carelessly, TG_HOST), TG_ERR_ARGUMENT, "not compiled for the host");
    tg_kernel compiled = {
        .name = "compiled", .file = "", .host = (const void *)&launch, .host_tile = {1, 256}};
    launch = (tg_launch){.kernel = &compiled, .tile = {1, 128}, .blocks = 1, .threads = 2048};
    REFUSED(plan_by(record_carelessly, TG_HOST), TG_ERR_ARGUMENT, "tile is [1, 128]", "host_tile, [1, 256]");
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_ARGUMENT, "2048 threads");
    launch.blocks = INT64_C(1) << 31;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_UNSUPPORTED, "2147483648 blocks");
    launch.blocks = -1;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_ARGUMENT, "-1 blocks");
    compiled.reserved[0] = 1;
    REFUSED(plan_by(record_carelessly, TG_CUDA(0)), TG_ERR_ARGUMENT, "kernel compiled", "reserved fields");
}

static tg_status find_no_library(void *state) {
    (void)state;
    return tg_fail(TG_ERR_UNSUPPORTED, "the library is missing");
}

static tg_status record_then_decline(tg_planner *planner, const tg_problem *p) {
    use_scratch(planner, p);
    record_reference(planner, p);
    return tg_record_callback(planner, &(tg_callback){.run = note_workspace, .prepare = find_no_library});
}

Test(plans, a_decline_drops_what_was_recorded) {
    REFUSED(plan_by(record_then_decline, TG_HOST), TG_ERR_UNSUPPORTED, "scripted: the library is missing");
    call.backend = "scripted,reference";
    MUST(tg_plan_create("times", &call, &plan));
    cr_expect(tg_plan_step_count(plan) == 1 && tg_plan_workspace_size(plan) == 0);
    cr_expect_eq(plans_destroyed, 2);
}
