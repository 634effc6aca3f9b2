#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(fmha_mask_backward);

/* Two keys have a weight of one half each, which an f32 lse of -2^100 would have lost. */
Test(fmha_mask_backward, a_large_mask_keeps_its_weights_and_a_hidden_key_gets_zero) {
    TG_EXPECT("fmha_mask_backward B=1 Hq=1 Hkv=1 Sq=1 Sk=3 D=1 Dv=1 mask.dtype=f32",
              .in = {TG_VALUES(1), TG_VALUES(0), TG_VALUES(0), TG_VALUES(2, 6, NAN), TG_VALUES(4),
                     TG_VALUES(-0x1p100, -0x1p100, -INFINITY)},
              .out = {TG_VALUES(-1, 1, 0)}, .tolerance = 1e-6);
}
