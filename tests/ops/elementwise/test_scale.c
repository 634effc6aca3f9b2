#include <tilegym/test.h>

TG_TEST_OP(scale);

/* In f16 the factor would be infinite. */
Test(scale, the_factor_keeps_its_range) {
    TG_EXPECT("scale dtype=f16 shape=2 factor.shape=scalar",
              .in = {TG_VALUES(0x1p-10, -0x1p-20), TG_VALUES(0x1p20)}, .out = {TG_VALUES(1024, -1)});
}
