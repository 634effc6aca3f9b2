/* The plan cache: its key, its bound, and its use of the heap. */
#include "dispatch/run/cache.h"
#include "fixture.h"
#include "heap.h"

#include <pthread.h>

TestSuite(cache, .init = register_fixture);

/* A call with a plan of its own for each `key`, on the same eight elements. */
static tg_status dispatch_variant(int64_t key, const char *backend) {
    tg_tensor in = F32(inputs, 1, 8), out = F32(outputs, 1, 8);
    in.stride[0] = key;
    return tg_dispatch("times", &(tg_call){.in = {&in}, .out = {&out}, .backend = backend});
}

static int plans_for_call(void) {
    int before = plans_made;
    MUST(tg_dispatch("times", &call));
    return plans_made - before;
}

Test(cache, pointers_streams_and_runtime_attributes_are_not_in_the_key) {
    cr_expect_eq(plans_for_call(), 1);
    x.data = inputs + 4;
    x.shape[5] = x.stride[7] = 99; /* past the rank */
    call.stream = &call;
    call.attrs[4] = tg_float("factor", 3);
    call.attrs[2] = tg_int("level", 1);
    cr_expect_eq(plans_for_call(), 0);
    cr_expect_eq(outputs[0], 15);
}

Test(cache, all_else_is) {
    static tg_tensor gain;
    gain = F32(inputs, 4);
    static char list[] = "even,cpu";
#define EXPECT_NEW_PLAN(change) cr_expect_eq(((change), plans_for_call()), 1, #change)
    EXPECT_NEW_PLAN(x.data = inputs);
    EXPECT_NEW_PLAN(x.data = inputs + 2);
    EXPECT_NEW_PLAN(x.data = inputs + 1);
    EXPECT_NEW_PLAN(x.stride[0] = -1);
    EXPECT_NEW_PLAN(x.shape[0] = y.shape[0] = 1);
    EXPECT_NEW_PLAN(x.dtype = y.dtype = TG_BF16);
    EXPECT_NEW_PLAN(call.in[1] = &gain);
    EXPECT_NEW_PLAN(call.attrs[0] = tg_bool("fast", true));
    EXPECT_NEW_PLAN(call.backend = list);
    EXPECT_NEW_PLAN(list[4] = '\0');
}

Test(cache, it_keeps_the_most_recently_used_plans) {
    for (int round = 0; round < 2; round++)
        for (int key = 0; key < TGI_CACHED_PLANS; key++)
            MUST(dispatch_variant(key, NULL));
    cr_expect(plans_made == TGI_CACHED_PLANS && plans_destroyed == 0);

    for (int key = TGI_CACHED_PLANS; key < 3 * TGI_CACHED_PLANS; key++) {
        MUST(dispatch_variant(0, NULL));
        MUST(dispatch_variant(key, NULL));
    }
    cr_expect_eq(plans_made, 3 * TGI_CACHED_PLANS, "the plan in constant use was evicted");
    cr_expect_eq(plans_made - plans_destroyed, TGI_CACHED_PLANS);
}

Test(cache, a_loop_that_is_a_little_too_long_still_finds_most_of_its_plans) {
    enum { LOOP = TGI_CACHED_PLANS + TGI_CACHED_PLANS / 16 };
    int failures = 0;
    for (int round = 0; round < 3; round++) {
        plans_made = 0;
        for (int key = 0; key < LOOP; key++)
            failures += dispatch_variant(key, NULL) != TG_OK;
    }
    cr_expect(failures == 0 && plans_made < LOOP / 3, "%d misses", plans_made);
}

Test(cache, a_warm_up_leaves_a_plan_for_each_size_and_runs_none) {
    x = F32(inputs, 2, 4), y = F32(outputs, 2, 4);
    outputs[0] = -1;
    MUST(tg_warm_up("times", &call, "batch=1..4", NULL));
    cr_expect(plans_made == 4 && outputs[0] == -1);
    x.shape[0] = y.shape[0] = 3;
    cr_expect_eq(plans_for_call(), 0);
}

Test(cache, memory_stays_flat_as_shapes_change) {
    long settled = 0;
    int failures = 0;
    for (int key = 0; key < 50000; key++) {
        failures += dispatch_variant(key, "even") != TG_OK;
        if (key == 2 * TGI_CACHED_PLANS)
            settled = heap.live_bytes;
    }
    cr_expect_eq(failures, 0);
    /* malloc may round one block up further than another; a leak of one byte per plan is more than that. */
    cr_expect_lt(heap.live_bytes - settled, 32 * TGI_CACHED_PLANS, "grew by %ld bytes",
                 heap.live_bytes - settled);
}

static tg_status with_scratch(tg_planner *planner, const tg_problem *p) {
    tg_scratch(planner, TG_F32, SHAPE(1000));
    return record_reference(planner, p);
}

Test(cache, the_hot_paths_do_not_allocate) {
    script = with_scratch;
    const char *const *backend = TG_LINES("scripted", "even", "reference", "kernel");
    for (; *backend; backend++) {
        move_to(backend[1] ? TG_HOST : TG_CUDA(0));
        call = (tg_call){.in = {&x}, .out = {&y}, .attrs = {tg_str("mode", "negate")}, .backend = *backend};
        tg_call with_workspace = call;
        with_workspace.workspace = outputs + 64;
        with_workspace.workspace_size = 4000;
        const tg_plan *plan;
        long at_first = heap.allocations;
        MUST(tg_dispatch("times", &call));
        long once_planned = heap.allocations;
        cr_assert_gt(once_planned, at_first, "allocations are not being counted");

        MUST(tg_dispatch("times", &call));
        MUST(tg_plan_lookup("times", &call, &plan));
        MUST(tg_plan_run(plan, &with_workspace));
        cr_expect_eq(heap.allocations, once_planned, "%s allocates", *backend);
    }
}

static void *dispatch_a_few(void *failures) {
    for (int key = 0; key < 10; key++)
        *(int *)failures += dispatch_variant(key, "scripted") != TG_OK;
    return NULL;
}

Test(cache, a_thread_takes_its_plans_and_workspace_with_it) {
    script = with_scratch;
    long before = heap.live_bytes;
    int failures = 0;
    pthread_t thread;
    cr_assert(pthread_create(&thread, NULL, dispatch_a_few, &failures) == 0 &&
              pthread_join(thread, NULL) == 0);
    cr_expect(failures == 0 && plans_made == 10 && plans_destroyed == 10);
    cr_expect_eq(heap.live_bytes, before);
}

Test(cache, running_out_of_memory_anywhere_is_a_status_and_the_next_call_works) {
    script = with_scratch;
    x.shape[1] = y.shape[1] = 3;
    call.backend = "even,scripted";
    tg_status status;
    int refusals = 0;
    for (;; refusals++) {
        x.stride[0] = refusals; /* plan afresh */
        heap.fail_at = heap.allocations + refusals + 1;
        if ((status = tg_dispatch("times", &call)) == TG_OK)
            break;
        REFUSED(status, TG_ERR_OUT_OF_MEMORY, "the host");
    }
    cr_expect_geq(refusals, 4);
    cr_expect_eq(outputs[0], 2);
}

static tg_status flood_cache(const void *state, const tg_problem *p, tg_stream stream, void *workspace) {
    (void)state, (void)stream;
    *(float *)workspace = 42;
    script = with_scratch;
    for (int key = 0; key <= TGI_CACHED_PLANS; key++)
        MUST(dispatch_variant(key, "scripted"));
    tg_set(p->out[0], 0, *(float *)workspace);
    return TG_OK;
}

static tg_status flood_then_compute(tg_planner *planner, const tg_problem *p) {
    tg_scratch(planner, TG_F32, SHAPE(1));
    tg_record_callback(planner, &(tg_callback){.run = flood_cache});
    return record_reference(planner, p);
}

Test(cache, a_callback_may_dispatch_and_evict_its_own_plan) {
    script = flood_then_compute;
    y.data = outputs + 16;
    call.backend = "scripted";
    MUST(tg_dispatch("times", &call));
    cr_expect_eq(outputs[16 + 7], 16);
    cr_expect_eq(plans_made - plans_destroyed, TGI_CACHED_PLANS);
}
