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
