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
