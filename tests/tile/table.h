/* The ops of ops/, which use every primitive of the tile language that the library's ops do not test
 * enough. */
#ifndef TILEGYM_TESTS_TILE_TABLE_H
#define TILEGYM_TESTS_TILE_TABLE_H

#include <tilegym/op.h>
#include <tilegym/test.h>

extern const tg_table tile_test_table;

static inline void register_test_ops(void) {
    cr_assert_eq(tg_register(&tile_test_table), TG_OK, "%s", tg_last_error());
}

#endif
