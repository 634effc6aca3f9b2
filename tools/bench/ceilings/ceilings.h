/* Two ops that do as little as can be, as fast as the hardware can: what other ops are measured against. */
#ifndef TILEGYM_CEILINGS_H
#define TILEGYM_CEILINGS_H

#include <tilegym/op.h>

extern const tg_table ceilings_table;
/* Problem lines that reach every kernel which the benchmark uses on a GPU, then NULL. */
extern const char *const ceilings_problems[];

/* ceiling_copy moves a multiple of this many bytes. ceiling_flops reads as many. */
enum { CEILING_CHUNK_BYTES = 32 << 10 };

/* What one call of ceiling_flops does, on the device that its operands are on. */
double ceiling_flops_on_gpu(const tg_problem *problem);
double ceiling_flops_on_host(void);

#endif
