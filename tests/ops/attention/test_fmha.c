#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tilegym/test.h>

enum { Q, K, V, MASK, SINKS, KV_LENS };

/* Rows of eight equal values, which are wide enough for every backend. */
#define ROW(value) value, value, value, value, value, value, value, value
#define ONE_HEAD "fmha B=1 Hq=1 Hkv=1 D=8 Dv=8 "

TG_TEST_OP(fmha);

Test(fmha, weights_follow_the_scores) {
    /* The scores are 0 and ln 3. */
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=2 scale=0.13732654 lse=1",
              .in = {TG_VALUES(1), TG_VALUES(ROW(0), ROW(1)), TG_VALUES(ROW(0), ROW(4))},
              .out = {TG_VALUES(3), TG_VALUES(log(4))}, .tolerance = 1e-5);
}

Test(fmha, a_scale_of_zero_weighs_all_keys_alike) {
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=2 scale=0 lse=1",
              .in = {TG_VALUES(1), TG_VALUES(ROW(0), ROW(1)), TG_VALUES(ROW(0), ROW(4))},
              .out = {TG_VALUES(2), TG_VALUES(log(2))}, .tolerance = 1e-5);
    TG_EXPECT("fmha_decode B=1 Hq=1 Hkv=1 D=8 Dv=8 Sq=1 Sk=2 scale=0",
              .in = {TG_VALUES(1), TG_VALUES(ROW(0), ROW(1)), TG_VALUES(ROW(0), ROW(4))},
              .out = {TG_VALUES(2)}, .tolerance = 1e-5);
}

Test(fmha, both_causal_alignments) {
    const tg_values counting = TG_VALUES(ROW(0), ROW(1), ROW(2), ROW(3), ROW(4));
    TG_EXPECT(ONE_HEAD "Sq=2 Sk=5 causal=1", .in = {TG_VALUES(0), [V] = counting},
              .out = {TG_VALUES(ROW(1.5), ROW(2))}, .tolerance = 1e-6);
    TG_EXPECT(ONE_HEAD "Sq=2 Sk=5 causal=1 align=top_left", .in = {TG_VALUES(0), [V] = counting},
              .out = {TG_VALUES(ROW(0), ROW(0.5))}, .tolerance = 1e-6);
    TG_EXPECT(ONE_HEAD "dtype=bf16 Sq=2 Sk=5 causal=1 window=2", .in = {TG_VALUES(0), [V] = counting},
              .out = {TG_VALUES(ROW(2.5), ROW(3.5))});
}

Test(fmha, a_query_with_no_key_gives_zeros) {
    TG_EXPECT(ONE_HEAD "Sq=2 Sk=1 causal=1 lse=1", .in = {TG_VALUES(0), [V] = TG_VALUES(7)},
              .out = {TG_VALUES(ROW(0), ROW(7)), TG_VALUES(-INFINITY, 0)}, .tolerance = 1e-6);
}

Test(fmha, a_sink_takes_its_share) {
    TG_EXPECT(ONE_HEAD "Sq=2 Sk=1 causal=1 lse=1 sinks.dtype=f32",
              .in = {TG_VALUES(0), [V] = TG_VALUES(8), [SINKS] = TG_VALUES(log(3))},
              .out = {TG_VALUES(ROW(0), ROW(2)), TG_VALUES(log(3), log(4))}, .tolerance = 1e-5);
}

Test(fmha, what_lies_past_the_lengths_is_not_read) {
    const tg_values cache = TG_VALUES(ROW(5), ROW(NAN), ROW(NAN), ROW(1), ROW(2), ROW(3));
    TG_EXPECT("fmha B=2 Hq=1 Hkv=1 Sq=1 Sk=3 D=8 Dv=8 kv_lens=1",
              .in = {TG_VALUES(0), cache, cache, [KV_LENS] = TG_VALUES(1, 3)},
              .out = {TG_VALUES(ROW(5), ROW(2))}, .tolerance = 1e-6);
}

Test(fmha, a_length_out_of_range_spoils_only_its_sequence) {
    TG_EXPECT("fmha B=3 Hq=1 Hkv=1 Sq=1 Sk=2 D=8 Dv=8 kv_lens=1 lse=1",
              .in = {TG_VALUES(0), [V] = TG_VALUES(7), [KV_LENS] = TG_VALUES(3, 1, -1)},
              .out = {TG_VALUES(ROW(NAN), ROW(7), ROW(NAN)), TG_VALUES(NAN, 0, NAN)}, .tolerance = 1e-6);
}

Test(fmha, hidden_keys_and_values_may_hold_anything) {
    for (int n = 0; n < 2; n++) {
        double bad = n ? NAN : INFINITY;
        const tg_values zero = TG_VALUES(0), last = TG_VALUES(ROW(2), ROW(4), ROW(bad)),
                        first = TG_VALUES(ROW(bad), ROW(2), ROW(4));
        TG_EXPECT(ONE_HEAD "Sq=3 Sk=3 causal=1", .in = {zero, [V] = last},
                  .out = {TG_VALUES(ROW(2), ROW(3), ROW(bad))}, .tolerance = 1e-6);
        TG_EXPECT(ONE_HEAD "Sq=3 Sk=3 causal=1 window=2", .in = {zero, [V] = first},
                  .out = {TG_VALUES(ROW(bad), ROW(bad), ROW(3))}, .tolerance = 1e-6);
        TG_EXPECT(ONE_HEAD "Sq=2 Sk=3 mask.dtype=bool", .in = {zero, last, last, TG_VALUES(1, 1, 0)},
                  .out = {TG_VALUES(3)}, .tolerance = 1e-6);
        TG_EXPECT(ONE_HEAD "Sq=2 Sk=3 mask.dtype=f32 lse=1",
                  .in = {zero, last, last, TG_VALUES(0, 0, -INFINITY)},
                  .out = {TG_VALUES(3), TG_VALUES(log(2))}, .tolerance = 1e-6);
    }
}

Test(fmha, huge_scores_do_not_overflow) {
    const tg_values huge = TG_VALUES(133120);
    TG_EXPECT("fmha dtype=bf16 B=1 Hq=1 Hkv=1 Sq=130 Sk=130 D=64 Dv=64", .in = {huge, huge, huge},
              .out = {huge});
}

Test(fmha, very_low_scores_still_count) {
    TG_EXPECT("fmha B=1 Hq=1 Hkv=1 Sq=3 Sk=200 D=128 Dv=128 scale=1",
              .in = {TG_VALUES(64), TG_VALUES(-64), TG_VALUES(1)}, .out = {TG_VALUES(1)}, .tolerance = 1e-6);
}

Test(fmha, the_lowest_float_in_a_mask_is_not_minus_infinity) {
    TG_EXPECT(ONE_HEAD "Sq=3 Sk=2 mask.dtype=f32",
              .in = {TG_VALUES(0), [V] = TG_VALUES(ROW(2), ROW(4)),
                     TG_VALUES(-FLT_MAX, -FLT_MAX, -INFINITY, -INFINITY, -FLT_MAX, 0)},
              .out = {TG_VALUES(ROW(3), ROW(0), ROW(4))}, .tolerance = 1e-6);
}

Test(fmha, scores_that_keep_rising) {
    enum { KEYS = 512 };
    static double k[KEYS * 8], v[KEYS * 8];
    for (int i = 0; i < KEYS * 8; i++) {
        k[i] = floor(i / 8.0 / 64); /* each 64 keys outweigh those before by e^32 */
        v[i] = k[i] + 1;
    }
    TG_EXPECT(ONE_HEAD "Sq=1 Sk=512 scale=4",
              .in = {TG_VALUES(1), {k, sizeof k / sizeof *k}, {v, sizeof v / sizeof *v}},
              .out = {TG_VALUES(8)}, .tolerance = 1e-5);
}

Test(fmha, more_heads_than_a_grid_is_high) {
    TG_EXPECT("fmha dtype=f16 B=1 Hq=71280 Hkv=1 Sq=3 Sk=3 D=8 Dv=8",
              .in = {TG_VALUES(0), [V] = TG_VALUES(ROW(1), ROW(2), ROW(6))}, .out = {TG_VALUES(3)});
}

/* Philox 2x32-10 turns counter 0 and key 0 into 0xff1dae59 and 0x6cd10df2. So with keys 0 and 8, query 0
 * draws 0.68 and 0.997 of the range, and query 8 draws 0.05 and 0.43. The mask hides all other pairs. */
static void expect_dropout(const char *chance, double first_value, double first_o, double last_o) {
    static const double mask[81] = {[0] = 1, [8] = 1, [72] = 1, [80] = 1};
    const double v[9] = {first_value, [8] = 10}, o[9] = {first_o, [8] = last_o}, none = -INFINITY;
    char line[128];
    snprintf(line, sizeof line,
             "fmha dtype=f32 B=1 Hq=1 Hkv=1 Sq=9 Sk=9 D=1 Dv=1 mask.dtype=bool lse=1 seed=0 dropout=%s",
             chance);
    TG_EXPECT(line, .in = {TG_VALUES(0), TG_VALUES(0), {v, 9}, {mask, 81}},
              .out = {{o, 9}, TG_VALUES(log(2), none, none, none, none, none, none, none, log(2))},
              .tolerance = 1e-5);
}

Test(fmha, dropout_follows_philox_and_leaves_lse) {
    expect_dropout("0.25", 2, 8, 20.0 / 3);
    expect_dropout("0.5", 2, 12, 0);
    expect_dropout("0.75", 2, 20, 0);
    expect_dropout("1", 2, 0, 0);
}

Test(fmha, a_dropped_weight_passes_on_no_nan) { expect_dropout("0.25", NAN, NAN, 20.0 / 3); }

Test(fmha, a_plan_for_dropout_takes_any_seed_but_needs_one) {
    float zeros[8] = {0}, values[8] = {1, 2, 4, 8, 16, 32, 64, 128}, result = 0;
    tg_tensor q = tg_view(zeros, TG_F32, TG_HOST, 4, (int64_t[]){1, 1, 1, 1}), o = q;
    tg_tensor k = tg_view(zeros, TG_F32, TG_HOST, 4, (int64_t[]){1, 1, 8, 1}), v = k;
    v.data = values, o.data = &result;
    tg_call call = {.in = {&q, &k, &v}, .out = {&o}, .attrs = {tg_float("dropout", 0.5), tg_int("seed", 1)}};
    tg_plan *plan;
    cr_assert_eq(tg_plan_create("fmha", &call, &plan), TG_OK);
    cr_expect_eq(tg_dispatch("fmha", &call), TG_OK);
    float first = result;
    cr_expect(tg_plan_run(plan, &call) == TG_OK && result == first);
    call.attrs[1] = tg_int("seed", 2);
    cr_expect(tg_plan_run(plan, &call) == TG_OK && result != first);
    call.attrs[1] = (tg_attr){0};
    cr_expect(tg_plan_run(plan, &call) == TG_ERR_ARGUMENT && strstr(tg_last_error(), "seed is left out"));
    cr_expect(tg_dispatch("fmha", &call) == TG_ERR_ARGUMENT && strstr(tg_last_error(), "needs a seed"));
    tg_plan_destroy(plan);
}

static const char *refusal(int64_t heads, int64_t head_size, tg_attr attr) {
    tg_tensor q = tg_view(NULL, TG_F32, TG_HOST, 4, (int64_t[]){0, heads, 1, head_size}), o = q;
    tg_tensor k = tg_view(NULL, TG_F32, TG_HOST, 4, (int64_t[]){0, 2, 1, head_size});
    tg_call call = {.in = {&q, &k, &k}, .out = {&o}, .attrs = {attr}};
    return tg_dispatch("fmha", &call) == TG_OK ? "" : tg_last_error();
}

Test(fmha, refusals_name_the_values) {
    cr_expect_str_empty(refusal(4, 256, tg_bool("causal", false)));
    cr_expect(strstr(refusal(3, 8, tg_bool("causal", false)), "q has 3 heads; expected a multiple of the 2"));
    cr_expect(strstr(refusal(4, 257, tg_bool("causal", false)), "D = 257"));
    cr_expect(strstr(refusal(4, 8, tg_int("window", 5)), "window is 5, which needs causal"));
    cr_expect(strstr(refusal(4, 8, tg_int("window", 0)), "or that it is left out"));
    cr_expect(strstr(refusal(4, 8, tg_float("soft_cap", 0)), "or that it is left out"));
}
