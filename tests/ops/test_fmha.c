#include <tilegym/test.h>

TG_TEST_OP(fmha);
