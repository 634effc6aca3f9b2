#include <math.h>
#include <tilegym/test.h>

TG_TEST_OP(repack_gptq);
TG_TEST_OP(repack_awq);

/* A word has eight inputs of one output. The first format stores zero points less one. */
Test(repack_gptq, known_order) {
    tg_values word = TG_VALUES(0x76543210), pairs = TG_VALUES(0x10, 0x32, 0x54, 0x76);
    TG_EXPECT("repack_gptq R=1 W=1 G=1", .in = {word, word},
              .out = {pairs, TG_VALUES(1, 2, 3, 4, 5, 6, 7, 8)});
    TG_EXPECT("repack_gptq R=1 W=1 G=1 v2=1", .in = {word, word},
              .out = {pairs, TG_VALUES(0, 1, 2, 3, 4, 5, 6, 7)});
}

/* A word has eight outputs of one input: the even ones, and then the odd. */
Test(repack_awq, known_order) {
    TG_EXPECT("repack_awq P=1 W=1 G=1", .in = {TG_VALUES(0x75316420, 0x11111111), TG_VALUES(0x75316420)},
              .out = {TG_VALUES(0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17),
                      TG_VALUES(0, 1, 2, 3, 4, 5, 6, 7)});
}

Test(repack_gptq, an_index_out_of_range_spoils_the_scales) {
    const char *line = "repack_gptq R=1 W=1 G=2 order=1 scales.dtype=f16 w_scales=1";
    const tg_values word = TG_VALUES(0x76543210),
                    scales = TG_VALUES(1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2);
    TG_EXPECT(line, .in = {word, word, TG_VALUES(7, 6, 5, 4, 3, 2, 1, 0), scales},
              .out = {TG_VALUES(0x67, 0x45, 0x23, 0x01), [2] = TG_VALUES(1, 2)});
    TG_EXPECT(line, .in = {word, word, TG_VALUES(8, 6, 5, 4, 3, 2, 1, 0), scales},
              .out = {[2] = TG_VALUES(NAN)});
    TG_EXPECT(line, .in = {word, word, TG_VALUES(7, 6, 5, 4, 3, 2, 1, -1), scales},
              .out = {[2] = TG_VALUES(NAN)});
}
