#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(embedding);

Test(embedding, an_id_out_of_range_gives_nan) {
    TG_EXPECT("embedding batch=5 V=2 D=2 ids.dtype=i64",
              .in = {TG_VALUES(1, 2, 3, 4), TG_VALUES(1, -1, 0, 2, 0x1p32)},
              .out = {TG_VALUES(3, 4, NAN, NAN, 1, 2, NAN, NAN, NAN, NAN)});
}
