/* Opens a plugin: a shared library that exports a table. */
#ifndef TILEGYM_DISPATCH_REGISTRY_PLUGIN_H
#define TILEGYM_DISPATCH_REGISTRY_PLUGIN_H

#include <tilegym/op.h>

typedef tg_status (*tgi_table_taker)(const tg_table *table);

/* Gives the library's table to `take`. The library stays loaded for good, unless that fails. */
tg_status tgi_load_shared_library(const char *path, tgi_table_taker take);

#endif
