/* Which backend takes a call, and what is said of those that do not. */
#include "fake_gpu.h"
#include "fixture.h"

#include <stdlib.h>
#include <string.h>

static const char *chosen(const char *list) {
    const tg_plan *plan;
    call.backend = list;
    MUST(tg_plan_lookup("times", &call, &plan));
    return tg_plan_backend(plan);
}

static void make_odd(void) { x.shape[1] = y.shape[1] = 3; }

TestSuite(backends, .init = register_fixture);

Test(backends, priority_decides_unless_a_list_does) {
    cr_expect_str_eq(chosen(NULL), "even");
    cr_expect_str_eq(chosen(""), "even");
    cr_expect_str_eq(chosen("reference,even"), "reference");
    cr_expect_str_eq(chosen("hopper, kernel, scripted"), "scripted");
    make_odd();
    cr_expect_str_eq(chosen(NULL), "reference");
    cr_expect_str_eq(chosen("even,scripted"), "scripted");
    move_to(TG_CUDA(0));
    cr_expect_str_eq(chosen(NULL), "kernel");
}

Test(backends, when_all_decline_the_error_has_the_problem_and_every_reason) {
    make_odd();
    call.backend = "even,kernel,cutile";
    REFUSED(tg_dispatch("times", &call), TG_ERR_UNSUPPORTED,
            "times dtype=f32 batch=2 N=3: no backend takes this call on cpu\n"
            "  even: N = 3 is odd\n"
            "  kernel: it runs on a GPU, but the tensors are on cpu\n"
            "  cutile: it does not implement times");
}

Test(backends, tensors_never_move_to_a_backend) {
    tg_tensor wide = tg_view(inputs, TG_F32, TG_CUDA(0), SHAPE(2, 8)),
              ends = tg_view(inputs, TG_I32, TG_CUDA(0), SHAPE(2));
    move_to(TG_CUDA(0));
    tg_call split = {.in = {&wide, &ends}, .out = {&y}, .attrs = {tg_float("scale", 1)}};
    REFUSED(tg_dispatch("halves", &split), TG_ERR_UNSUPPORTED,
            "reference: it runs on the CPU, but the tensors are on cuda:0");
}

Test(backends, a_compile_error_surfaces) {
    move_to(TG_CUDA(0));
    fake_gpu.prepare_status = TG_ERR_COMPILE;
    fake_gpu.prepare_error = "fixture.cu(3): error: expected a \";\"";
    REFUSED(tg_dispatch("times", &call), TG_ERR_COMPILE,
            "times dtype=f32 batch=2 N=4: backend kernel: fixture.cu(3)");
    cr_expect_eq(plans_made, 0, "the next backend was asked");
    cr_expect_eq(fake_gpu.current, TG_HOST);

    fake_gpu.prepare_status = TG_OK;
    cr_expect_str_eq(chosen(NULL), "kernel", "the failure was cached");
}

Test(backends, a_listed_backend_without_its_tool_is_mentioned_once) {
    capture_stderr();
    make_odd();
    cr_expect_str_eq(chosen("even,reference"), "reference");
    move_to(TG_CUDA(0));
    fake_gpu.prepare_status = TG_ERR_UNSUPPORTED;
    fake_gpu.prepare_error = "NVRTC 13.0 is too old";
    cr_expect_str_eq(chosen(NULL), "scripted_gpu");
    cr_expect_str_eq(printed(), "");

    for (x.shape[0] = y.shape[0] = 1; x.shape[0] < 4; y.shape[0] = ++x.shape[0])
        cr_expect_str_eq(chosen("kernel,scripted_gpu"), "scripted_gpu");
    call.backend = "kernel";
    REFUSED(tg_dispatch("times", &call), TG_ERR_UNSUPPORTED, "kernel: NVRTC 13.0 is too old");
    cr_expect_str_eq(printed(), "tilegym: falling back from kernel to scripted_gpu: NVRTC 13.0 is too old\n");
}

Test(backends, a_gpu_run_has_its_device_range_stream_and_pointers) {
    move_to(TG_CUDA(1));
    call.stream = &call;
    MUST(tg_dispatch("times", &call));
    cr_expect_eq(fake_gpu.last_run.device, TG_CUDA(1));
    cr_expect_str_eq(fake_gpu.last_run.range, "times");
    cr_expect_eq(fake_gpu.last_run.frame.stream, &call);
    cr_expect_eq(fake_gpu.last_run.frame.base[0], (char *)inputs);
    cr_expect_eq(fake_gpu.last_run.frame.base[TGI_FIRST_OUTPUT_SLOT], (char *)outputs);
    cr_expect(fake_gpu.current == TG_HOST && !fake_gpu.range && !fake_gpu.synchronized);
}

Test(backends, host_memory_labelled_as_a_gpus_is_refused) {
    move_to(TG_CUDA(0));
    fake_gpu.unreachable = outputs;
    REFUSED(tg_dispatch("times", &call), TG_ERR_DEVICE,
            "output y is said to be on cuda:0, but that GPU cannot reach");
    cr_expect_eq(fake_gpu.prepared, 0);
}

static void reverse(const tg_problem *p) {
    for (int64_t i = 0, n = tg_dim(p, "N"); i < n; i++)
        tg_set(p->out[0], i, tg_get(p->in[0], n - 1 - i));
}

static TG_OP(reverse, .inputs = {{"x", "[N]", .types = TG_FLOATS}},
             .outputs = {{"y", "[N]", .like = "x", .in_place = "x"}}, .reference = reverse);

Test(backends, the_reference_is_right_in_place_whatever_its_loop_order) {
    static const tg_op *const ops[] = {&tgop_reverse, NULL};
    static const tg_table table = {.abi_version = TG_ABI_VERSION, .ops = ops};
    MUST(tg_register(&table));
    x = F32(inputs, 3);
    x.stride[0] = 2;
    MUST(tg_dispatch("reverse", &(tg_call){.in = {&x}, .out = {&x}}));
    const float expected[] = {5, 2, 3, 4, 1, 6};
    for (int i = 0; i < 6; i++)
        cr_expect_eq(inputs[i], expected[i]);
}

/* ---- These set a variable before the library first reads it ---- */

Test(environment, tilegym_backend_is_the_default_list) {
    setenv("TILEGYM_BACKEND", "scripted,even", 1);
    register_fixture();
    cr_expect_str_eq(chosen(NULL), "scripted");
    cr_expect_str_eq(chosen("reference"), "reference");
}

Test(environment, a_bad_tilegym_backend_is_named) {
    setenv("TILEGYM_BACKEND", "cdua", 1);
    register_fixture();
    REFUSED(tg_dispatch("times", &call), TG_ERR_NOT_FOUND, "TILEGYM_BACKEND: unknown backend \"cdua\"",
            "\"cuda\"?");
}

Test(environment, a_refused_plugin_fails_every_call) {
    setenv("TILEGYM_PLUGINS", "./no-such-plugin.so", 1);
    register_fixture();
    REFUSED(tg_registry_status(), TG_ERR_PLUGIN, "TILEGYM_PLUGINS", "no-such-plugin.so");
    REFUSED(tg_dispatch("times", &call), TG_ERR_PLUGIN, "TILEGYM_PLUGINS", "no-such-plugin.so");
}

Test(environment, tilegym_log_shows_each_choice_when_it_is_made) {
    setenv("TILEGYM_LOG", "1", 1);
    register_fixture();
    capture_stderr();
    make_odd();
    MUST(tg_dispatch("times", &call));
    MUST(tg_dispatch("times", &call));
    cr_expect_str_eq(printed(), "tilegym: times dtype=f32 batch=2 N=3: even declines: N = 3 is odd\n"
                                "tilegym: times dtype=f32 batch=2 N=3: reference takes it on cpu\n");
}
