#include <math.h>
#include <tilegym/test.h>

/* Rows of eight equal values, which are wide enough for every backend. */
#define ROW(value) value, value, value, value, value, value, value, value
#define ONE_HEAD "fmha_varlen Hq=1 Hkv=1 D=8 Dv=8 "

TG_TEST_OP(fmha_varlen);

Test(fmha_varlen, nan_stays_in_its_sequence) {
    const tg_values kv = TG_VALUES(ROW(1), ROW(3), ROW(NAN), ROW(5));
    TG_EXPECT(ONE_HEAD "B=3 Tq=4 Tk=4 causal=1",
              .in = {TG_VALUES(0), kv, kv, TG_VALUES(0, 2, 3, 4), TG_VALUES(0, 2, 3, 4)},
              .out = {TG_VALUES(ROW(1), ROW(2), ROW(NAN), ROW(5))}, .tolerance = 1e-6);
}

Test(fmha_varlen, rows_in_no_sequence_see_no_key) {
    TG_EXPECT(ONE_HEAD "B=1 Tq=3 Tk=3 lse=1",
              .in = {TG_VALUES(0), TG_VALUES(1), TG_VALUES(7), TG_VALUES(1, 2), TG_VALUES(1, 2)},
              .out = {TG_VALUES(ROW(0), ROW(7), ROW(0)), TG_VALUES(-INFINITY, 0, -INFINITY)},
              .tolerance = 1e-6);
}

Test(fmha_varlen, nan_does_not_reach_earlier_queries) {
    TG_EXPECT(ONE_HEAD "B=2 Tq=4 Tk=4 causal=1",
              .in = {TG_VALUES(0), [2] = TG_VALUES(ROW(7), ROW(2), ROW(4), ROW(NAN)), TG_VALUES(0, 1, 4),
                     TG_VALUES(0, 1, 4)},
              .out = {TG_VALUES(ROW(7), ROW(2), ROW(3), ROW(NAN))}, .tolerance = 1e-6);
}

Test(fmha_varlen, bad_offsets_spoil_every_result) {
    const tg_values good = TG_VALUES(0, 1, 3), spoilt = TG_VALUES(NAN);
    const tg_values bad[] = {TG_VALUES(0, 2, 1), TG_VALUES(-1, 1, 3), TG_VALUES(0, 1, 4)};
    for (size_t n = 0; n < sizeof bad / sizeof *bad; n++) {
        TG_EXPECT(ONE_HEAD "B=2 Tq=3 Tk=9 lse=1", .in = {[3] = bad[n], good}, .out = {spoilt, spoilt});
        TG_EXPECT(ONE_HEAD "B=2 Tq=9 Tk=3 lse=1", .in = {[3] = good, bad[n]}, .out = {spoilt, spoilt});
    }
}

Test(fmha_varlen, too_low_a_max_seqlen_q_loses_nothing) {
    TG_EXPECT(ONE_HEAD "B=1 Tq=500 Tk=1 max_seqlen_q=1",
              .in = {TG_VALUES(0), TG_VALUES(1), TG_VALUES(7), TG_VALUES(0, 500), TG_VALUES(0, 1)},
              .out = {TG_VALUES(7)}, .tolerance = 1e-6);
}
