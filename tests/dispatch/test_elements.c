/* Conversions, indexing and views. */
#include "fixture.h"

#include <float.h>
#include <math.h>

static double decode(tg_dtype dtype, uint32_t code) {
    union {
        uint8_t byte;
        uint16_t half;
    } cell = {.half = (uint16_t)code};
    if (tg_dtype_size(dtype) == 1)
        cell.byte = (uint8_t)code;
    tg_tensor scalar = tg_view(&cell, dtype, TG_HOST, 0, NULL);
    return tg_get(&scalar, 0);
}

static double stored(tg_dtype dtype, double value) {
    union {
        uint8_t byte;
        uint16_t half;
        float single;
        int32_t word;
        int64_t wide;
    } cell = {0};
    tg_tensor scalar = tg_view(&cell, dtype, TG_HOST, 0, NULL);
    tg_set(&scalar, 0, value);
    return tg_get(&scalar, 0);
}

static const struct {
    tg_dtype dtype;
    int fraction_bits;
    uint32_t greatest_code, sign;
    double least, greatest;
} formats[] = {
    {TG_F16, 10, 0x7bff, 0x8000, 0x1p-24, 65504},
    {TG_BF16, 7, 0x7f7f, 0x8000, 0x1p-133, 0x1.fep127},
    {TG_F8E4M3, 3, 0x7e, 0x80, 0x1p-9, 448},
    {TG_F8E5M2, 2, 0x7b, 0x80, 0x1p-16, 57344},
};

/* Walks up through every finite value. Just beside a tie, rounding through f32 would go wrong. */
Test(elements, every_narrow_float_is_read_exactly_and_rounded_once_to_even) {
    for (int f = 0; f < 4; f++) {
        tg_dtype dtype = formats[f].dtype;
        double value = 0, step = formats[f].least;
        for (uint32_t code = 0; code < formats[f].greatest_code; code++) {
            if (code >> formats[f].fraction_bits > 1 && code % (1U << formats[f].fraction_bits) == 0)
                step *= 2;
            double next = value + step, tie = value + step / 2;
            bool right = decode(dtype, code) == value && decode(dtype, code | formats[f].sign) == -value &&
                         stored(dtype, value) == value && stored(dtype, -next) == -next &&
                         stored(dtype, tie) == (code % 2 ? next : value) &&
                         stored(dtype, nextafter(tie, 0)) == value &&
                         stored(dtype, nextafter(tie, INFINITY)) == next;
            if (!right)
                cr_assert_fail("%s is wrong around code 0x%x, %a", tg_dtype_name(dtype), code, value);
            value = next;
        }
        cr_expect_eq(value, formats[f].greatest);
        cr_expect(isnan(stored(dtype, NAN)) && signbit(stored(dtype, -0.0)) &&
                  signbit(stored(dtype, -DBL_TRUE_MIN)));
        cr_expect(isnan(decode(dtype, formats[f].sign - 1)));
    }
}

Test(elements, overflow_gives_infinity_but_fp8_saturates) {
    cr_expect(stored(TG_F16, nextafter(65520, 0)) == 65504 && stored(TG_F16, 65520) == INFINITY);
    cr_expect(stored(TG_BF16, -FLT_MAX) == -INFINITY && stored(TG_BF16, DBL_MAX) == INFINITY);
    cr_expect(stored(TG_F8E5M2, 61440) == 57344 && stored(TG_F8E5M2, -INFINITY) == -INFINITY);
    cr_expect(stored(TG_F8E4M3, 465) == 448 && stored(TG_F8E4M3, -DBL_MAX) == -448);
    cr_expect(isnan(stored(TG_F8E4M3, INFINITY)) && isnan(stored(TG_F8E4M3, -INFINITY)));
    cr_expect(stored(TG_F32, 1e300) == INFINITY && stored(TG_F32, 0x1p-149) == 0x1p-149);
}

Test(elements, integers_round_to_even_and_saturate) {
    cr_expect(stored(TG_I32, 2.5) == 2 && stored(TG_I32, -3.5) == -4 && stored(TG_I32, NAN) == 0);
    cr_expect(stored(TG_I32, 1e10) == INT32_MAX && stored(TG_I32, -INFINITY) == INT32_MIN);
    cr_expect(stored(TG_I64, 1e30) == 0x1p63 && stored(TG_I64, -1e30) == -0x1p63 &&
              stored(TG_I64, 0x1p53) == 0x1p53);
    cr_expect(stored(TG_BOOL, 0.25) == 1 && stored(TG_BOOL, -0.0) == 0);
}

Test(elements, type_names_round_trip) {
    for (tg_dtype dtype = TG_F32; tg_dtype_size(dtype); dtype++)
        cr_expect_eq(tg_dtype_from_name(tg_dtype_name(dtype)), dtype);
    cr_expect(tg_dtype_from_name("float") == TG_NO_DTYPE && tg_dtype_from_name(NULL) == TG_NO_DTYPE);
    cr_expect(tg_dtype_size((tg_dtype)-1) == 0 && tg_dtype_size(TG_NO_DTYPE) == 0);
}

TestSuite(views, .init = register_fixture);

/* Some axes follow on from the next, as they do in real layouts, and some do not. */
static tg_tensor random_layout(int rank, const int64_t *shape) {
    tg_tensor view = tg_view(inputs + ROOM / 2, TG_F32, TG_HOST, rank, shape);
    for (int axis = rank - 1; axis >= 0; axis--)
        view.stride[axis] = axis < rank - 1 && random_between(0, 2) ? view.stride[axis + 1] * shape[axis + 1]
                                                                    : random_between(-4, 4);
    return view;
}

static float element(const tg_tensor *view, int64_t index) {
    return ((const float *)view->data)[offset_of_element(view, index)];
}

Test(views, indexing_and_merging_keep_row_major_order) {
    int wrong = 0, merged_away = 0;
    for (int trial = 0; trial < 3000; trial++) {
        int rank = (int)random_between(0, 5), keep = (int)random_between(0, rank ? 1 : 0);
        int64_t shape[5];
        for (int axis = 0; axis < 5; axis++)
            shape[axis] = random_between(1, 3);
        tg_tensor views[] = {random_layout(rank, shape), random_layout(rank, shape)},
                  merged[] = {views[0], views[1]};
        tg_merge_axes((tg_tensor *[]){&merged[0], &merged[1]}, 2, keep);
        merged_away += rank - merged[0].rank;
        for (int v = 0; v < 2; v++) {
            int64_t cols = tg_cols(&views[v]), count = tg_rows(&views[v]) * cols;
            wrong += tg_element_count(&merged[v]) != count || (keep && tg_cols(&merged[v]) != cols);
            for (int64_t i = 0; i < count; i++) {
                float expected = element(&views[v], i);
                wrong += tg_get(&views[v], i) != expected ||
                         tg_get_at(&views[v], i / cols, i % cols) != expected ||
                         element(&merged[v], i) != expected;
            }
        }
    }
    cr_expect_eq(wrong, 0);
    cr_expect_gt(merged_away, 1000);
}

Test(views, merging_joins_all_that_it_can) {
    tg_tensor view = F32(inputs, 2, 1, 3, 4, 5);
    view.stride[1] = 999;
    tg_merge_axes((tg_tensor *[]){&view}, 1, 1);
    cr_expect(view.rank == 2 && view.shape[0] == 24 && view.stride[0] == 5);
}

Test(views, narrowing_moves_the_address_and_a_bad_range_gives_a_bad_rank) {
    tg_tensor part = tg_narrow(&x, -1, 2, 2);
    cr_expect(tg_get(&part, 2) == 7 && tg_alignment(&part) == 8);
    cr_expect(tg_narrow(&x, 2, 0, 1).rank < 0 && tg_narrow(&x, 0, 1, INT64_MAX).rank < 0);
    cr_expect(tg_narrow(&x, 0, -1, 1).rank < 0 && tg_swap_axes(&x, 0, -3).rank < 0);
}
