/* Outputs that share memory: what is allowed, and the exact tests against brute force. */
#include "dispatch/tensor/overlap.h"
#include "fixture.h"

#include <string.h>

TestSuite(overlap, .init = register_fixture);

Test(overlap, in_place_needs_the_same_view_of_a_listed_input) {
    tg_tensor square = F32(outputs, 4, 4), turned = tg_swap_axes(&square, 0, 1), row = F32(outputs, 4);
    REFUSED(tg_dispatch("times", &(tg_call){.in = {&turned}, .out = {&square}}), TG_ERR_OVERLAP,
            "strides [1, 4]");
    REFUSED(tg_dispatch("add", &(tg_call){.in = {&square, &row}, .out = {&square}, .backend = "reference"}),
            TG_ERR_OVERLAP, "input b");
    x = F32(inputs, 4);
    REFUSED(tg_dispatch("times", &(tg_call){.in = {&x, &row}, .out = {&row}}), TG_ERR_OVERLAP,
            "output y overlaps input gain", "does not allow");
    tg_tensor total = F32(outputs + 15, 4);
    x = F32(inputs, 4, 4);
    REFUSED(tg_dispatch("times", &(tg_call){.in = {&x}, .out = {&square, &total}}), TG_ERR_OVERLAP,
            "output total overlaps output y");

    MUST(tg_dispatch("times", &(tg_call){.in = {&turned}, .out = {&turned}}));
    MUST(tg_dispatch("add", &(tg_call){.in = {&square, &square}, .out = {&square}, .backend = "reference"}));
    cr_expect_eq(outputs[15], 4 * UNTOUCHED);
}

Test(overlap, an_output_may_not_overlap_itself_though_an_input_may) {
    y.stride[0] = 0;
    REFUSED(tg_dispatch("times", &call), TG_ERR_OVERLAP,
            "output y overlaps itself: it is f32 [2, 4] with strides [0, 1]");
    y.stride[0] = 3;
    REFUSED(tg_dispatch("times", &call), TG_ERR_OVERLAP, "itself");
    y.stride[1] = 2; /* 0 2 4 6, 3 5 7 9 */
    x.stride[0] = x.stride[1] = 0;
    MUST(tg_dispatch("times", &call));
}

Test(overlap, negative_strides_reach_below_the_pointer) {
    x = F32(outputs + 8, 2, 4);
    x.stride[1] = -1;
    REFUSED(tg_dispatch("times", &call), TG_ERR_OVERLAP, "strides [4, -1]");
    x.data = outputs + 11;
    MUST(tg_dispatch("times", &call));
}

Test(overlap, slices_of_one_buffer_may_interleave) {
    tg_tensor fused = F32(inputs, 2, 12);
    x = tg_narrow(&fused, 1, 0, 4);
    y = tg_narrow(&fused, 1, 4, 4);
    MUST(tg_dispatch("times", &call));
    cr_expect(inputs[4] == 2 && inputs[8] == 9 && inputs[19] == 32);
}

Test(overlap, large_regular_layouts_are_decided) {
    tg_tensor fused = TENSOR(inputs, TG_BF16, 64, 1 << 20, 48, 128); /* never read */
    tg_tensor q = tg_narrow(&fused, 2, 0, 32), k = tg_narrow(&fused, 2, 32, 8),
              both = tg_narrow(&fused, 2, 31, 2);
    k = tg_swap_axes(&k, 1, 2);
    cr_expect_eq(tgi_overlap_of(&q, &k), TGI_DISJOINT);
    cr_expect_eq(tgi_overlap_of(&both, &k), TGI_OVERLAPPING);
    cr_expect_eq(tgi_self_overlap_of(&k), TGI_DISJOINT);

    tg_tensor even = F32(inputs, 1 << 30), odd = F32(inputs + 1, 1 << 28);
    even.stride[0] = 4;
    odd.stride[0] = 6;
    cr_expect_eq(tgi_overlap_of(&even, &odd), TGI_DISJOINT);
}

Test(overlap, a_search_that_would_take_too_long_refuses) {
    x = y = F32(outputs, 6, 6, 6, 6, 6, 6, 6, 6);
    for (int axis = 0; axis < TG_MAX_RANK; axis++)
        y.stride[axis] = (INT64_C(1) << 40) + (random_between(0, 1 << 20) << 20) + random_between(0, 1 << 20);
    tg_plan *plan;
    REFUSED(tg_plan_create("times", &call, &plan), TG_ERR_OVERLAP, "too tangled");
}

/* ---- Against brute force ---- */

enum { ARENA = 4096 };
static _Alignas(8) unsigned char arena[ARENA];

static tg_tensor random_view(void) {
    static const tg_dtype dtypes[] = {TG_BOOL, TG_F16, TG_F32, TG_I64};
    tg_tensor view = {.dtype = dtypes[random_between(0, 3)], .rank = (int32_t)random_between(0, 4)};
    view.data = arena + ARENA / 2 + random_between(-12, 12) * (int64_t)tg_dtype_size(view.dtype);
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = random_between(0, 40) ? random_between(1, 4) : 0;
        view.stride[axis] = random_between(-16, 16);
    }
    return view;
}

/* Gives each byte of the view the mark, and returns the marks that they had. */
static unsigned paint(const tg_tensor *view, unsigned mark) {
    unsigned found = 0;
    int64_t size = (int64_t)tg_dtype_size(view->dtype);
    for (int64_t i = 0, count = tg_element_count(view); i < count; i++) {
        unsigned char *element = (unsigned char *)view->data + offset_of_element(view, i) * size;
        for (int64_t byte = 0; byte < size; byte++) {
            found |= element[byte];
            element[byte] |= mark;
        }
    }
    return found;
}

Test(overlap, the_exact_tests_agree_with_brute_force) {
    enum { TRIALS = 100000 };
    int shared = 0, folded = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        tg_tensor first = random_view(), second = random_view();
        memset(arena, 0, sizeof arena);
        bool folds = paint(&first, 1), shares = paint(&second, 2) & 1;
        if (tgi_self_overlap_of(&first) != (folds ? TGI_OVERLAPPING : TGI_DISJOINT) ||
            tgi_overlap_of(&first, &second) != (shares ? TGI_OVERLAPPING : TGI_DISJOINT))
            cr_assert_fail("trial %d: brute force finds self-overlap %d, overlap %d", trial, folds, shares);
        shared += shares;
        folded += folds;
    }
    cr_expect(shared > TRIALS / 10 && shared < TRIALS * 9 / 10 && folded > TRIALS / 20, "%d, %d", shared,
              folded);
}
