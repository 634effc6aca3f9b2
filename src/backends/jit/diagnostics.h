/* A kernel that breaks a rule of the tile language, told in one line where NVRTC takes dozens. */
#ifndef TILEGYM_BACKENDS_JIT_DIAGNOSTICS_H
#define TILEGYM_BACKENDS_JIT_DIAGNOSTICS_H

#include <tilegym/op.h>

/* If the log's first error is such a rule, fails with the kernel's own line and the remedy: by
 * TG_ERR_UNSUPPORTED if the rule is only CUDA Tile's. Any other log gives TG_OK. */
tg_status tgi_explain_broken_rule(const char *label, const char *log);

#endif
