#include <math.h>
#include <string.h>
#include <tilegym/test.h>

TG_TEST_OP(gated_delta_rule);

/* The state goes from (8, 4) to (4, 2) and (5, 2), and then to (5, 10). */
Test(gated_delta_rule, known_answer) {
    TG_EXPECT("gated_delta_rule B=1 T=2 H=1 D=2 Dv=1 scale=2 g.dtype=f32 initial_state=1 final_state=1",
              .in = {TG_VALUES(1, 1), TG_VALUES(1, 0, 0, 1), TG_VALUES(6, 10), TG_VALUES(-0.6931471806, 0),
                     TG_VALUES(0.5, 1), TG_VALUES(8, 4)},
              .out = {TG_VALUES(14, 30), TG_VALUES(5, 10)}, .tolerance = 1e-4);
}

/* The chunk's system is then all ones, and the powers of that reach 10^17. */
Test(gated_delta_rule, a_key_that_repeats_recalls_its_latest_value) {
    TG_EXPECT("gated_delta_rule B=1 T=150 H=1 D=4 Dv=1 scale=1",
              .in = {TG_VALUES(0.5), TG_VALUES(0.5), TG_VALUES(3, -7, 100), TG_VALUES(0), TG_VALUES(1)},
              .out = {TG_VALUES(3, -7, 100)}, .tolerance = 1e-6);
}

Test(gated_delta_rule, a_gate_of_minus_infinity_clears_the_state) {
    TG_EXPECT("gated_delta_rule B=1 T=150 H=1 D=1 Dv=1",
              .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(8), TG_VALUES(-INFINITY, 0, 0), TG_VALUES(0.5)},
              .out = {TG_VALUES(4, 6, 7)}, .tolerance = 1e-6);
}

/* Any exp(g) that a float can hold would leave a trace of this state. */
Test(gated_delta_rule, nothing_is_left_after_such_a_gate) {
    TG_EXPECT("gated_delta_rule dtype=bf16,f32 B=1 T=2 H=1 D=1 Dv=1 initial_state=1 final_state=1",
              .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(0x1p100, 0), TG_VALUES(0, -INFINITY),
                     TG_VALUES(0.5), TG_VALUES(0x1p100)},
              .out = {TG_VALUES(0x1p100, 0), TG_VALUES(0)});
}

/* 2^60 exp(-40) is 4.898016. */
Test(gated_delta_rule, a_strong_gate_leaves_its_exact_share) {
    TG_EXPECT(
        "gated_delta_rule dtype=bf16,f32 B=1 T=1 H=1 D=1 Dv=1 initial_state=1 final_state=1",
        .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(0), TG_VALUES(-40), TG_VALUES(0), TG_VALUES(0x1p60)},
        .out = {TG_VALUES(4.898016), TG_VALUES(4.898016)}, .tolerance = 1e-4);
}

Test(gated_delta_rule, nan_does_not_reach_earlier_tokens) {
    enum { K = 1, V, G, BETA };
    const tg_values good[] = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(8), TG_VALUES(0), TG_VALUES(0.5)};
    for (int bad = K; bad <= BETA; bad++) {
        tg_values in[BETA + 1];
        memcpy(in, good, sizeof in);
        const double *usual = good[bad].at;
        in[bad] = (tg_values)TG_VALUES(*usual, *usual, NAN);
        TG_EXPECT("gated_delta_rule B=1 T=3 H=1 D=1 Dv=1 initial_state=1 final_state=1",
                  .in = {in[0], in[K], in[V], in[G], in[BETA], TG_VALUES(4)},
                  .out = {TG_VALUES(6, 7, NAN), TG_VALUES(NAN)}, .tolerance = 1e-6);
    }
}

#define PACKED "gated_delta_rule B=3 T=3 H=1 D=1 Dv=1 initial_state=1 cu_seqlens=1 final_state=1"
#define ALL_BUT_OFFSETS(...)                                                                                 \
    TG_VALUES(1), TG_VALUES(1), TG_VALUES(__VA_ARGS__), TG_VALUES(0), TG_VALUES(0.5), TG_VALUES(0, 5, 16)

Test(gated_delta_rule, an_empty_sequence_keeps_its_state) {
    TG_EXPECT(PACKED, .in = {ALL_BUT_OFFSETS(8), TG_VALUES(0, 2, 2, 3)},
              .out = {TG_VALUES(4, 6, 12), TG_VALUES(6, 5, 12)}, .tolerance = 1e-6);
}

Test(gated_delta_rule, a_sequence_is_safe_from_the_nan_of_the_next) {
    TG_EXPECT(PACKED, .in = {ALL_BUT_OFFSETS(8, 8, NAN), TG_VALUES(0, 2, 2, 3)},
              .out = {TG_VALUES(4, 6, NAN), TG_VALUES(6, 5, NAN)}, .tolerance = 1e-6);
}

Test(gated_delta_rule, bad_offsets_make_every_result_nan) {
    static const double bad[][4] = {{1, 2, 2, 3}, {0, 1, 2, 2},  {0, 1, 2, 4},
                                    {0, 2, 1, 3}, {0, -1, 2, 3}, {0, 1, 1e9, 3}};
    for (size_t n = 0; n < sizeof bad / sizeof *bad; n++)
        TG_EXPECT(PACKED, .in = {ALL_BUT_OFFSETS(8), {bad[n], 4}}, .out = {TG_VALUES(NAN), TG_VALUES(NAN)});
}
