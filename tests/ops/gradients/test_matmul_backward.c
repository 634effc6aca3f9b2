#include <tilegym/test.h>

TG_TEST_OP(matmul_backward);
TG_TEST_OP(bmm_backward);

Test(matmul_backward, nothing_passes_where_relu_was_shut) {
    TG_EXPECT("matmul_backward dtype=f32 M=1 N=2 K=1 activation=relu bias=1 da=1 db=1 dbias=1",
              .in = {TG_VALUES(5, 7), TG_VALUES(2), TG_VALUES(3, 4), TG_VALUES(0, -9)},
              .out = {TG_VALUES(15), TG_VALUES(10, 0), TG_VALUES(5, 0)});
}
