#ifndef TILEGYM_DISPATCH_REGISTRY_PLUGIN_H
#define TILEGYM_DISPATCH_REGISTRY_PLUGIN_H

#include <tilegym/tilegym.h>

/* Loads each path of TILEGYM_PLUGINS by tg_register, and stops at the first that is refused. */
tg_status tgi_load_env_plugins(void);

#endif
