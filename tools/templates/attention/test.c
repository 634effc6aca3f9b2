#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(OP_NAME);

/* The first query sees only the first key. The second's scores are 0 and 1. */
Test(OP_NAME, known_answer) {
    TG_EXPECT("OP_NAME dtype=f32 B=1 Hq=1 Hkv=1 Sq=2 Sk=2 D=1 Dv=1",
              .in = {TG_VALUES(2), TG_VALUES(0, 1), TG_VALUES(1, 0)}, .out = {TG_VALUES(1, 1 / (1 + exp(1)))},
              .tolerance = 1e-6);
}
