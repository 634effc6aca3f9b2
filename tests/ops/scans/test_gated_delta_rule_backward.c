#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(gated_delta_rule_backward);

#define SCALARS "gated_delta_rule_backward H=1 D=1 Dv=1 "
#define STATES " initial_state=1 grad_final_state=1 dinitial_state=1"
#define NO_OFFSETS                                                                                           \
    { 0 }

/* The state fades from 8 to 4, misses v by 2, and becomes 5. Its gradient is 2 x 3 x 1 + 10 = 16, and that of
 * the faded state is half of that. */
Test(gated_delta_rule_backward, known_answer) {
    TG_EXPECT(
        SCALARS "B=1 T=1 scale=2 g.dtype=f32" STATES,
        .in = {TG_VALUES(3), TG_VALUES(1), TG_VALUES(6), TG_VALUES(-0.6931471806), TG_VALUES(0.5),
               TG_VALUES(1), TG_VALUES(8), NO_OFFSETS, TG_VALUES(10)},
        .out = {TG_VALUES(10), TG_VALUES(-16), TG_VALUES(8), TG_VALUES(32), TG_VALUES(32), TG_VALUES(4)},
        .tolerance = 1e-4);
}

/* The state stays 4, and its gradient grows by 1 with each token back from the end. */
Test(gated_delta_rule_backward, a_beta_of_zero_has_a_gradient) {
    TG_EXPECT(SCALARS "B=1 T=3" STATES,
              .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(6), TG_VALUES(0), TG_VALUES(0), TG_VALUES(1),
                     TG_VALUES(4), NO_OFFSETS, TG_VALUES(0)},
              .out = {TG_VALUES(4), TG_VALUES(0), TG_VALUES(0), TG_VALUES(12, 8, 4), TG_VALUES(6, 4, 2),
                      TG_VALUES(3)});
}

/* Each three tokens have the states 4, 6 and 7, whose gradients are 1.75, 1.5 and 1. The threes straddle the
 * chunks' ends. */
Test(gated_delta_rule_backward, no_gradient_passes_a_gate_of_minus_infinity) {
    TG_EXPECT(SCALARS "B=1 T=150" STATES,
              .in = {TG_VALUES(1), TG_VALUES(1), TG_VALUES(8), TG_VALUES(-INFINITY, 0, 0), TG_VALUES(0.5),
                     TG_VALUES(1), TG_VALUES(1000), NO_OFFSETS, TG_VALUES(0)},
              .out = {TG_VALUES(4, 6, 7), TG_VALUES(7, 0, -2), TG_VALUES(0.875, 0.75, 0.5),
                      TG_VALUES(0, 3, 3), TG_VALUES(14, 6, 2), TG_VALUES(0)});
}

/* Three sequences, of one token, none and one. */
#define PACKED SCALARS "B=3 T=2 cu_seqlens=1" STATES
enum { Q, K, V, G, BETA, GRAD, INITIAL_STATE, OFFSETS, GRAD_FINAL_STATE };

static tg_known_answer packed(void) {
    static const double one = 1, zero = 0, half = 0.5, v = 6, state = 4, offsets[] = {0, 1, 1, 2}, last = 3;
    return (tg_known_answer){PACKED, .in = {{&one, 1},
                                            {&one, 1},
                                            {&v, 1},
                                            {&zero, 1},
                                            {&half, 1},
                                            {&one, 1},
                                            {&state, 1},
                                            {offsets, 4},
                                            {&last, 1}}};
}

Test(gated_delta_rule_backward, what_is_not_finite_spoils_only_its_own_sequence) {
    const tg_values out[] = {TG_VALUES(5, NAN), TG_VALUES(-4, NAN), TG_VALUES(2, NAN),
                             TG_VALUES(8, NAN), TG_VALUES(8, NAN),  TG_VALUES(2, 3, NAN)};
    for (int input = Q; input <= GRAD_FINAL_STATE; input++) {
        for (int is_nan = 0; is_nan < 2 && input != OFFSETS; is_nan++) {
            tg_known_answer answer = packed();
            double usual = answer.in[input].at[0], values[] = {usual, usual, is_nan ? NAN : INFINITY};
            answer.in[input] = input <= GRAD ? (tg_values){values + 1, 2} : (tg_values){values, 3};
            for (size_t n = 0; n < sizeof out / sizeof *out; n++)
                answer.out[n] = out[n];
            TG_REPORT(tg_test_known_answer(&answer));
        }
    }
}

Test(gated_delta_rule_backward, bad_offsets_make_every_result_nan) {
    static const double bad[][4] = {{1, 1, 1, 2}, {0, 1, 1, 1}, {0, 2, 1, 2}, {0, -1, 1e9, 2}},
                        not_a_number = NAN;
    for (size_t n = 0; n < sizeof bad / sizeof *bad; n++) {
        tg_known_answer answer = packed();
        answer.in[OFFSETS] = (tg_values){bad[n], 4};
        for (int output = 0; output < TG_MAX_OUTPUTS; output++)
            answer.out[output] = (tg_values){&not_a_number, 1};
        TG_REPORT(tg_test_known_answer(&answer));
    }
}
