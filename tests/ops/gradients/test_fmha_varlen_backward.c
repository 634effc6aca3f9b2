#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(fmha_varlen_backward);

/* Each query has one key, whose weight is 1. The last row is in no sequence. */
Test(fmha_varlen_backward, nan_stays_in_its_sequence) {
    TG_EXPECT("fmha_varlen_backward B=2 Tq=3 Tk=3 Hq=1 Hkv=1 D=1 Dv=1",
              .in = {TG_VALUES(3, NAN, NAN), TG_VALUES(0), TG_VALUES(1), TG_VALUES(2), TG_VALUES(2),
                     TG_VALUES(0), TG_VALUES(0, 1, 2), TG_VALUES(0, 1, 2)},
              .out = {TG_VALUES(0, NAN, 0), TG_VALUES(0, NAN, 0), TG_VALUES(3, NAN, 0)});
}

Test(fmha_varlen_backward, bad_offsets_give_nan) {
    TG_EXPECT("fmha_varlen_backward B=1 Tq=2 Tk=2 Hq=1 Hkv=1 D=1 Dv=1",
              .in = {TG_VALUES(1), TG_VALUES(0), TG_VALUES(1), TG_VALUES(2), TG_VALUES(2), TG_VALUES(0),
                     TG_VALUES(0, 2), TG_VALUES(0, 3)},
              .out = {TG_VALUES(NAN), TG_VALUES(NAN), TG_VALUES(NAN)});
}

/* Each query sees only its own key, so dq and dk are zero, and dv is grad. The first pair of the second
 * sequence is spoilt, one operand at a time. The first key is in no sequence. */
Test(fmha_varlen_backward, nan_stays_among_the_pairs_that_are_seen) {
    enum { GRAD, Q, K, V };
    const tg_values one = TG_VALUES(1), zero = TG_VALUES(0), spoilt_key = TG_VALUES(NAN, 1, NAN, 1);
    const tg_values spoilt_grad = TG_VALUES(1, NAN, 1), spoilt_q = TG_VALUES(0, NAN, 0);
    for (int bad = GRAD; bad <= V; bad++)
        TG_EXPECT(
            "fmha_varlen_backward B=2 Tq=3 Tk=4 Hq=1 Hkv=1 D=1 Dv=1 causal=1 window=1",
            .in = {bad == GRAD ? spoilt_grad : one, bad == Q ? spoilt_q : zero, bad == K ? spoilt_key : one,
                   bad == V ? spoilt_key : one, one, zero, TG_VALUES(0, 1, 3), TG_VALUES(1, 2, 4)},
            .out = {TG_VALUES(0, NAN, 0), TG_VALUES(0, 0, NAN, 0), TG_VALUES(0, 1, bad == V ? 1 : NAN, 1)},
            .tolerance = 1e-6);
}

/* Every score is 2^26, which lse rounds by more than the log of 4. The sequences have 1 and 3 keys, and a
 * sink as large. */
Test(fmha_varlen_backward, huge_scores_keep_the_count_of_their_keys) {
    const tg_values one = TG_VALUES(1), root = TG_VALUES(0x1p13), huge = TG_VALUES(0x1p26),
                    zero = TG_VALUES(0);
    TG_EXPECT("fmha_varlen_backward B=2 Tq=2 Tk=4 Hq=1 Hkv=1 D=1 Dv=1 sinks.dtype=f32 dsinks=1",
              .in = {one, root, root, one, one, huge, TG_VALUES(0, 1, 2), TG_VALUES(0, 1, 4), huge},
              .out = {zero, zero, TG_VALUES(0.5, 0.25, 0.25, 0.25), TG_VALUES(-0.75)}, .tolerance = 1e-6);
}

Test(fmha_varlen_backward, rows_in_no_sequence_add_nothing_to_dsinks) {
    const tg_values zero = TG_VALUES(0);
    TG_EXPECT("fmha_varlen_backward B=1 Tq=3 Tk=1 Hq=1 Hkv=1 D=1 Dv=1 sinks=1 dsinks=1",
              .in = {TG_VALUES(NAN, 1, NAN), zero, zero, TG_VALUES(2), TG_VALUES(0, 1, 0),
                     TG_VALUES(0, log(2), 0), TG_VALUES(1, 2), TG_VALUES(0, 1), zero},
              .out = {zero, zero, TG_VALUES(0.5), TG_VALUES(-0.5)}, .tolerance = 1e-6);
}
