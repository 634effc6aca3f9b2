#include <tilegym/op.h>

static const tg_table table = {.abi_version = 77, .name = "from_the_future"};
TG_API const tg_table *const TG_PLUGIN_SYMBOL = &table;
