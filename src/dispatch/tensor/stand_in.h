/* A plan outlives its call, so it sees stand-in addresses. Each says which operand it belongs to, by its
 * slot: [slot + 1 : 6 bits][log2 of the alignment : 3][2^54 + offset : 55] */
#ifndef TILEGYM_DISPATCH_TENSOR_STAND_IN_H
#define TILEGYM_DISPATCH_TENSOR_STAND_IN_H

#include <tilegym/tilegym.h>

enum {
    TGI_FIRST_OUTPUT_SLOT = TG_MAX_INPUTS,
    TGI_WORKSPACE_SLOT = TG_MAX_INPUTS + TG_MAX_OUTPUTS,
    TGI_SLOT_COUNT,
    TGI_MAX_ALIGNMENT = 16,
};
#define TGI_MAX_BYTES (INT64_C(1) << 53) /* the most that a tensor may span */

/* The low bits show the alignment too, so that a plan's own `address % 16` tells the truth. */
static inline void *tgi_stand_in(int slot, int alignment) {
    uint64_t bits = (uint64_t)(slot + 1) << 58 | (uint64_t)__builtin_ctz((unsigned)alignment) << 55;
    bits |= UINT64_C(1) << 54 | (uint64_t)(alignment % TGI_MAX_ALIGNMENT);
    return (void *)(uintptr_t)bits; // NOLINT(performance-no-int-to-ptr)
}
/* -1 for a real address. */
static inline int tgi_stand_in_slot(const void *address) { return (int)((uintptr_t)address >> 58) - 1; }
static inline int tgi_stand_in_alignment(const void *address) { return 1 << ((uintptr_t)address >> 55 & 7); }
static inline int64_t tgi_stand_in_offset(const void *address) {
    const void *base = tgi_stand_in(tgi_stand_in_slot(address), tgi_stand_in_alignment(address));
    return (int64_t)((uintptr_t)address - (uintptr_t)base);
}

#endif
