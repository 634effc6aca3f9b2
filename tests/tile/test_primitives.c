/* Every primitive against a plain reference, on every backend. On a GPU these test barriers and fragments. */
#include "table.h"
#include <stdlib.h>

#define TEST_VECTORS(op, bits)                                                                               \
    Test(op, vectors_of_##bits) {                                                                            \
        setenv("TILEGYM_CPU_VECTOR_BITS", #bits, 1);                                                         \
        TG_REPORT(tg_test_op(#op, TG_TEST_HOST));                                                            \
    }
#define TEST_PRIMITIVES(op)                                                                                  \
    TestSuite(op, .init = register_test_ops);                                                                \
    TEST_VECTORS(op, 128)                                                                                    \
    TEST_VECTORS(op, 256)                                                                                    \
    TG_TEST_OP(op)

TEST_PRIMITIVES(tile_floats);
TEST_PRIMITIVES(tile_integers);
TEST_PRIMITIVES(tile_places);
TEST_PRIMITIVES(tile_folds);
TEST_PRIMITIVES(tile_products);
TEST_PRIMITIVES(tile_bytes);
TEST_PRIMITIVES(tile_pairs);

TestSuite(tile_functions, .init = register_test_ops);
TG_TEST_OP(tile_functions);
TestSuite(tile_atomics, .init = register_test_ops);
TG_TEST_OP(tile_atomics);
TestSuite(tile_shapes, .init = register_test_ops);
TG_TEST_OP(tile_shapes);
TestSuite(tile_triangle, .init = register_test_ops);
TG_TEST_OP(tile_triangle);

TestSuite(tile_arguments, .init = register_test_ops);
TG_TEST_OP(tile_arguments);

TestSuite(tile_integer_mma, .init = register_test_ops);
TG_TEST_OP(tile_integer_mma);
TestSuite(tile_mixed_mma, .init = register_test_ops);
TG_TEST_OP(tile_mixed_mma);

TestSuite(tile_staged_pairs, .init = register_test_ops);
TG_TEST_OP(tile_staged_pairs);

TestSuite(tile_gathered, .init = register_test_ops);
TG_TEST_OP(tile_gathered);
TestSuite(tile_picked, .init = register_test_ops);
TG_TEST_OP(tile_picked);
TestSuite(tile_running, .init = register_test_ops);
TG_TEST_OP(tile_running);
TestSuite(tile_patches, .init = register_test_ops);
TG_TEST_OP(tile_patches);
TestSuite(tile_chain, .init = register_test_ops);
TG_TEST_OP(tile_chain);
TestSuite(tile_rereading, .init = register_test_ops);
TG_TEST_OP(tile_rereading);

/* Only the host stores less than a whole tile. */
Test(tile_padding, acts_as_if_it_were_stored, .init = register_test_ops) {
    TG_REPORT(tg_test_op("tile_padding", TG_TEST_HOST));
}

Test(tile_places, known_answer) {
    TG_EXPECT("tile_places M=3 N=2",
              .in = {TG_VALUES(1, 2, 3, 4, 5, 6), TG_VALUES(2, -1, 3), TG_VALUES(1, 0)},
              .out = {TG_VALUES(6, 5, 7, 7, 7, 7), TG_VALUES(6, 5, 4, 3, 2, 1),
                      TG_VALUES(3, 4, -1, -1, -1, -1), TG_VALUES(6)});
}

/* 32 * 3 * 3.015625 is 289.5, and bf16 has only the even numbers there. */
Test(tile_products, a_register_tile_is_rounded_to_the_type_of_b) {
    TG_EXPECT("tile_products dtype=bf16 M=1 S=1", .in = {TG_VALUES(3), TG_VALUES(3.015625), TG_VALUES(1)},
              .out = {TG_VALUES(290), TG_VALUES(289.5), TG_VALUES(32 * 290)});
}
