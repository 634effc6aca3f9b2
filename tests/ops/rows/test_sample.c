#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(sample);

Test(sample, without_temperature_or_top_p_only_the_greatest_is_left) {
    TG_EXPECT("sample batch=40 N=4 temperature=0", .in = {TG_VALUES(1, 2, 2.5, 0)}, .out = {TG_VALUES(2)});
    TG_EXPECT("sample batch=40 N=4 top_p=0", .in = {TG_VALUES(1, 2, 2.5, 0)}, .out = {TG_VALUES(2)});
}

Test(sample, nan_and_padding_never_win_and_infinity_always_does) {
    TG_EXPECT("sample batch=40 N=3", .in = {TG_VALUES(NAN, -1000, -INFINITY)}, .out = {TG_VALUES(1)});
    TG_EXPECT("sample batch=40 N=3", .in = {TG_VALUES(1000, 1000, INFINITY)}, .out = {TG_VALUES(2)});
}

Test(sample, a_row_with_no_candidate_gives_minus_one) {
    TG_EXPECT("sample batch=3 N=2", .in = {TG_VALUES(-INFINITY, -INFINITY, NAN, NAN, NAN, 0)},
              .out = {TG_VALUES(-1, -1, 1)});
}

Test(sample, temperature_zero_is_argmax) {
    TG_EXPECT("sample batch=40 N=4,5000 temperature=0", .in = {TG_VALUES(1, 3, 3, 3)}, .out = {TG_VALUES(1)});
    TG_EXPECT("sample batch=2 N=3 temperature=0",
              .in = {TG_VALUES(INFINITY, NAN, NAN, -INFINITY, -INFINITY, -INFINITY)},
              .out = {TG_VALUES(1, 0)});
}

Test(sample, top_p_cuts_at_a_high_temperature_too) {
    TG_EXPECT("sample batch=40 N=4 temperature=1e6 top_p=0.2", .in = {TG_VALUES(1, 2, 2.5, 0)},
              .out = {TG_VALUES(2)});
}

Test(sample, long_rows_without_a_candidate_or_with_nan) {
    TG_EXPECT("sample batch=2 N=5000", .in = {TG_VALUES(-INFINITY, NAN)}, .out = {TG_VALUES(-1)});
    TG_EXPECT("sample batch=2 N=5000 temperature=0", .in = {TG_VALUES(-INFINITY)}, .out = {TG_VALUES(0)});
    TG_EXPECT("sample batch=2 N=5000 temperature=0", .in = {TG_VALUES(INFINITY, NAN)}, .out = {TG_VALUES(1)});
}

static void draw_from(float *values, int64_t cols, int64_t draws, int64_t *drawn, const tg_attr *setting) {
    tg_tensor logits = tg_view(values, TG_F32, TG_HOST, 2, (int64_t[]){draws, cols});
    tg_tensor y = tg_view(drawn, TG_I64, TG_HOST, 1, logits.shape);
    logits.stride[0] = 0;
    tg_call call = {.in = {&logits}, .out = {&y}, .attrs = {setting[0], setting[1], tg_int("seed", 0)}};
    cr_assert_eq(tg_dispatch("sample", &call), TG_OK, "%s", tg_last_error());
}

/* The first logits are a little ahead, and all the others are equal. */
Test(sample, top_k_keeps_or_cuts_a_long_row_of_ties_together) {
    enum { DRAWS = 16, COLS = 5000, AHEAD = 64 };
    static float values[COLS];
    int64_t drawn[DRAWS];
    for (int col = 0; col < AHEAD; col++)
        values[col] = 0x1p-20F;
    for (int k = AHEAD; k <= AHEAD + 1; k++) {
        draw_from(values, COLS, DRAWS, drawn, (tg_attr[]){tg_int("top_k", k), tg_float("top_p", 1)});
        int ties = 0;
        for (int i = 0; i < DRAWS; i++)
            ties += drawn[i] >= AHEAD;
        cr_expect(k == AHEAD ? ties == 0 : ties >= DRAWS - 3, "%d ties were drawn with top_k=%d", ties, k);
    }
}

static void expect_shares(double temperature, double top_p, const double expected[4]) {
    enum { DRAWS = 4000 };
    static int64_t drawn[DRAWS];
    float values[] = {logf(0.1F), logf(0.4F), logf(0.2F), logf(0.3F)};
    draw_from(values, 4, DRAWS, drawn,
              (tg_attr[]){tg_float("temperature", temperature), tg_float("top_p", top_p)});
    for (int index = 0; index < 4; index++) {
        double count = 0, p = expected[index];
        for (int i = 0; i < DRAWS; i++)
            count += drawn[i] == index;
        cr_expect_leq(fabs(count - DRAWS * p), 4 * sqrt(DRAWS * p * (1 - p)),
                      "%g draws of %d, whose chance is %g", count, index, p);
    }
}

Test(sample, draws_follow_the_probabilities) {
    expect_shares(1, 1, (double[]){0.1, 0.4, 0.2, 0.3});
    expect_shares(0.5, 1, (double[]){1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0});
    expect_shares(1, 0.69, (double[]){0, 4 / 7.0, 0, 3 / 7.0});
    expect_shares(1, 0.71, (double[]){0, 4 / 9.0, 2 / 9.0, 3 / 9.0});
}

/* Each row would be a toss-up, but for its own setting. The last one's is not valid. */
Test(sample, each_row_has_its_own_settings) {
    TG_EXPECT("sample batch=5 N=3 temperatures=1 top_ps=1 top_ks=1 min_ps=1 penalties=1 seen=1",
              .in = {TG_VALUES(1, 1.125, 1.25), [2] = TG_VALUES(1, 1, 1, 0, 1), TG_VALUES(1, 0.25, 1, 1, 1),
                     TG_VALUES(1, 3, 3, 3, 0), TG_VALUES(0, 0, 0.9, 0, 0), TG_VALUES(1, 1, 2, 2, 1),
                     TG_VALUES(0, 0, 1)},
              .out = {TG_VALUES(2, 2, 1, 1, -1)});
}
