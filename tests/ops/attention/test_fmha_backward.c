#include <float.h>
#include <math.h>
#include <tilegym/test.h>

enum { GRAD, Q, K, V, O, LSE, MASK, SINKS, KV_LENS };

/* Rows of eight equal values, which are wide enough for every backend. */
#define ROW(value) value, value, value, value, value, value, value, value
#define ONE_HEAD "fmha_backward B=1 Hq=1 Hkv=1 D=8 Dv=8 "

TG_TEST_OP(fmha_backward);

/* Two keys with scores of 0 share the weight. grad.v - delta is -8 and 8, so the scores' gradients are -4
 * and 4. */
Test(fmha_backward, two_keys_and_garbage_past_the_length) {
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=3 scale=0.5 kv_lens=1",
              .in = {TG_VALUES(1), TG_VALUES(1, -1), TG_VALUES(ROW(1), ROW(3), ROW(NAN)),
                     TG_VALUES(ROW(0), ROW(2), ROW(NAN)), TG_VALUES(1),
                     TG_VALUES(log(2)), [KV_LENS] = TG_VALUES(2)},
              .out = {TG_VALUES(4), TG_VALUES(-2, 2, -2, 2, -2, 2, -2, 2, 2, -2, 2, -2, 2, -2, 2, -2, ROW(0)),
                      TG_VALUES(ROW(0.5), ROW(0.5), ROW(0))},
              .tolerance = 1e-5);
}

Test(fmha_backward, a_query_with_no_key_adds_nothing) {
    TG_EXPECT(ONE_HEAD "Sq=2 Sk=1 causal=1",
              .in = {TG_VALUES(ROW(5), ROW(3)), TG_VALUES(0), TG_VALUES(1), TG_VALUES(7),
                     TG_VALUES(ROW(0), ROW(7)), TG_VALUES(-INFINITY, 0)},
              .out = {TG_VALUES(0), TG_VALUES(0), TG_VALUES(3)}, .tolerance = 1e-6);
}

Test(fmha_backward, padding_keys_do_not_overflow_under_a_very_low_lse) {
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=1 scale=1",
              .in = {TG_VALUES(1), TG_VALUES(4), TG_VALUES(-8), TG_VALUES(2), TG_VALUES(2), TG_VALUES(-256)},
              .out = {TG_VALUES(0), TG_VALUES(0), TG_VALUES(1)}, .tolerance = 1e-4);
}

/* The sink has half the weight, and delta is 8. */
Test(fmha_backward, a_sink_has_a_gradient) {
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=1 sinks=1 dsinks=1",
              .in = {TG_VALUES(1), TG_VALUES(0), TG_VALUES(1), TG_VALUES(2), TG_VALUES(1),
                     TG_VALUES(log(2)), [SINKS] = TG_VALUES(0)},
              .out = {[3] = TG_VALUES(-4)}, .tolerance = 1e-5);
}

Test(fmha_backward, a_length_out_of_range_spoils_only_its_sequence) {
    const tg_values one = TG_VALUES(1), zero = TG_VALUES(0), zeros = TG_VALUES(ROW(NAN), ROW(0), ROW(NAN));
    TG_EXPECT("fmha_backward B=3 Hq=1 Hkv=1 Sq=1 Sk=1 D=8 Dv=8 kv_lens=1 sinks=1 dsinks=1",
              .in = {one, zero, one, one, one, zero, [SINKS] = TG_VALUES(-INFINITY), TG_VALUES(2, 1, -1)},
              .out = {zeros, zeros, TG_VALUES(ROW(NAN), ROW(1), ROW(NAN)), TG_VALUES(NAN)},
              .tolerance = 1e-6);
}

/* Each of two queries sees only its own key, so dq and dk are zero, and dv is grad. The first pair is spoilt,
 * one operand at a time. */
Test(fmha_backward, nan_stays_among_the_pairs_that_are_seen) {
    const struct {
        const char *line;
        tg_values mask;
    } hiders[] = {{.line = ONE_HEAD "Sq=2 Sk=2 causal=1 window=1"},
                  {ONE_HEAD "Sq=2 Sk=2 mask.dtype=bool", TG_VALUES(1, 0, 0, 1)},
                  {ONE_HEAD "Sq=2 Sk=2 mask.dtype=f32", TG_VALUES(0, -INFINITY, -INFINITY, 0)}};
    const tg_values one = TG_VALUES(1), zero = TG_VALUES(0), spoilt_one = TG_VALUES(ROW(NAN), ROW(1)),
                    spoilt_zero = TG_VALUES(ROW(NAN), ROW(0));
    for (size_t n = 0; n < sizeof hiders / sizeof *hiders; n++) {
        for (int bad = GRAD; bad <= V; bad++)
            TG_EXPECT(hiders[n].line,
                      .in = {bad == GRAD ? spoilt_one : one, bad == Q ? spoilt_zero : zero,
                             bad == K ? spoilt_one : one, bad == V ? spoilt_one : one, one, zero,
                             hiders[n].mask},
                      .out = {spoilt_zero, spoilt_zero, bad == V ? one : spoilt_one}, .tolerance = 1e-6);
    }
}

/* The first query has no key, and the last key is one that no query sees. */
Test(fmha_backward, rows_that_are_wholly_hidden_may_hold_anything) {
    const tg_values one = TG_VALUES(1), zero = TG_VALUES(0), o = TG_VALUES(ROW(0), ROW(1)),
                    lse = TG_VALUES(-INFINITY, 0);
    for (int n = 0; n < 2; n++) {
        double bad = n ? NAN : INFINITY;
        TG_EXPECT(ONE_HEAD "Sq=2 Sk=1 causal=1", .in = {one, TG_VALUES(ROW(bad), ROW(0)), one, one, o, lse},
                  .out = {zero, zero, one}, .tolerance = 1e-6);
        TG_EXPECT(ONE_HEAD "Sq=2 Sk=1 causal=1", .in = {TG_VALUES(ROW(bad), ROW(1)), zero, one, one, o, lse},
                  .out = {zero, zero, one}, .tolerance = 1e-6);
        TG_EXPECT(ONE_HEAD "Sq=1 Sk=2 causal=1 align=top_left",
                  .in = {one, zero, TG_VALUES(ROW(1), ROW(bad)), one, one, zero},
                  .out = {zero, zero, TG_VALUES(ROW(1), ROW(0))}, .tolerance = 1e-6);
    }
}

Test(fmha_backward, nan_stays_hidden_where_q_has_no_columns) {
    TG_EXPECT("fmha_backward B=1 Hq=1 Hkv=1 Sq=2 Sk=1 D=0 Dv=1 causal=1",
              .in = {TG_VALUES(NAN, 3), [V] = TG_VALUES(1), TG_VALUES(0, 1), TG_VALUES(-INFINITY, 0)},
              .out = {[2] = TG_VALUES(3)}, .tolerance = 1e-6);
}

/* exp(-200) is 0 in f32. grad.v - delta is -inf, and dv is inf, for any weight above 0. */
Test(fmha_backward, an_infinity_survives_a_weight_that_underflows) {
    TG_EXPECT(
        "fmha_backward B=1 Hq=1 Hkv=1 Sq=1 Sk=1 D=1 Dv=1",
        .in = {TG_VALUES(INFINITY), TG_VALUES(1), TG_VALUES(1), TG_VALUES(-1), TG_VALUES(1), TG_VALUES(201)},
        .out = {TG_VALUES(-INFINITY), TG_VALUES(-INFINITY), TG_VALUES(INFINITY)});
}

/* The lowest float is added to all of the first query's scores, so its lse is the same for any number of
 * keys. The second query's weights are a half each too. */
Test(fmha_backward, left_padding_keeps_the_count_of_its_keys) {
    const tg_values one = TG_VALUES(1), kv = TG_VALUES(ROW(0), ROW(2));
    TG_EXPECT(ONE_HEAD "Sq=2 Sk=2 scale=0.5 mask.dtype=f32",
              .in = {one, TG_VALUES(0), kv, kv, one, TG_VALUES(-FLT_MAX, log(2)),
                     TG_VALUES(-FLT_MAX, -FLT_MAX, 0, 0)},
              .out = {TG_VALUES(4), TG_VALUES(0), one}, .tolerance = 1e-5);
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=127 mask.dtype=f32 sinks.dtype=f32 dsinks=1",
              .in = {one, [O] = one, TG_VALUES(-FLT_MAX), TG_VALUES(-FLT_MAX), TG_VALUES(-FLT_MAX)},
              .out = {[2] = TG_VALUES(1.0 / 128), TG_VALUES(-8.0 / 128)}, .tolerance = 1e-6);
}

/* Both scores are 8 * 4096 * 4096 * 0.3, which lse rounds by more than the log of 2. */
Test(fmha_backward, huge_scores_keep_the_count_of_their_keys) {
    const tg_values one = TG_VALUES(1), huge = TG_VALUES(4096), zero = TG_VALUES(0),
                    lse = TG_VALUES(0x1p27 * 0.3);
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=2 scale=0.3", .in = {one, huge, huge, one, one, lse},
              .out = {zero, zero, TG_VALUES(0.5)}, .tolerance = 1e-6);
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=2 scale=0.3 mask.dtype=f32", .in = {one, huge, huge, one, one, lse, zero},
              .out = {zero, zero, TG_VALUES(0.5)}, .tolerance = 1e-6);
}

/* The query sees keys 0 and 8, with equal scores. They draw 0.68 and 0.997, as in fmha's test, so the first
 * is dropped. o is 20, grad.v becomes 0 and 40, and the scores' gradients are -10 and 10. */
static void expect_dropout(double key, double dropped_value) {
    const double mask[9] = {1, [8] = 1}, v[9] = {dropped_value, [8] = 10}, dk[9] = {-10, [8] = 10},
                 dv[9] = {[8] = 2};
    TG_EXPECT("fmha_backward dtype=f32 B=1 Hq=1 Hkv=1 Sq=1 Sk=9 D=1 Dv=1 mask.dtype=bool dropout=0.75 seed=0",
              .in = {TG_VALUES(1),
                     TG_VALUES(1),
                     TG_VALUES(key),
                     {v, 9},
                     TG_VALUES(20),
                     TG_VALUES(key + log(2)),
                     {mask, 9}},
              .out = {[1] = {dk, 9}, {dv, 9}}, .tolerance = 1e-5);
}

Test(fmha_backward, a_dropped_weight_has_a_gradient_but_its_value_has_none) {
    expect_dropout(0, 2);
    expect_dropout(0, NAN);
}

Test(fmha_backward, the_repair_of_huge_scores_drops_the_same_weights) { expect_dropout(0x1p26, NAN); }
