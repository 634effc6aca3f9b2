#ifndef TILEGYM_TESTS_SUPPORT_MUST_H
#define TILEGYM_TESTS_SUPPORT_MUST_H

#include <criterion/criterion.h>
#include <tilegym/tilegym.h>

#define MUST(expression) cr_assert_eq(expression, TG_OK, "%s: %s", #expression, tg_last_error())

#endif
