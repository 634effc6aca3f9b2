/* TG_TOOLCHAIN_TILE_IR: NVRTC turns CUDA Tile C++ into Tile IR, and tileiras turns that into a cubin. */
#ifndef TILEGYM_BACKENDS_JIT_TILE_IR_H
#define TILEGYM_BACKENDS_JIT_TILE_IR_H

#include "backends/jit/unit.h"

/* These find the tools on first use. */
bool tgi_has_tile_ir_tools(void);
tg_status tgi_compile_tile_ir(const tgi_unit *unit, tgi_compiled *compiled);

#endif
