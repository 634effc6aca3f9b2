#include "backends/jit/host_compiler.h"

#include <tilegym/op.h>

tg_status tgi_compile_for_host(const tgi_unit *unit, tgi_compiled *compiled) {
    (void)unit, (void)compiled;
    return tg_fail(TG_ERR_UNSUPPORTED, "only Linux can compile a GPU's tile shapes for the CPU");
}
