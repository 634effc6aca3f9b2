/* The entry point that is generated for a recorded launch, and the parameters that it takes.
 *
 * All that the plan knew of an argument goes into its type, and the rest travels as 8-byte words: CUDA Tile
 * C++ takes nothing else. Tensor maps come first, then any tgi_kernel_layout, then the words, the last of
 * which is the slice count. */
#ifndef TILEGYM_BACKENDS_CUDA_ENTRY_H
#define TILEGYM_BACKENDS_CUDA_ENTRY_H

#include "backends/jit/jit.h"
#include "dispatch/plan/engine.h"

enum { TGI_MAX_WORDS = TG_MAX_ARGS * (1 + 2 * TG_MAX_RANK) + 1, TGI_MAX_MAPS = 12 };

/* A word that changes from run to run: an operand's address, or an attribute. */
typedef struct tgi_patch {
    int16_t word;
    int16_t slot, attr; /* one of them is -1 */
} tgi_patch;

typedef struct tgi_mapped_arg {
    const tg_arg *arg;
    int16_t word;      /* its address */
    int16_t box_lines; /* 0 if the kernel is to say */
    int16_t view;      /* its number among the views */
} tgi_mapped_arg;

typedef struct tgi_entry {
    char name[96], label[256];
    char *source;
    int word_count, patch_count, map_count;
    tg_value words[TGI_MAX_WORDS]; /* an address is an offset from its operand's */
    tgi_patch patches[TG_MAX_ARGS];
    tgi_mapped_arg maps[TGI_MAX_MAPS];
} tgi_entry;

/* Declines what the target cannot run. After success, the caller frees entry->source. */
tg_status tgi_entry_generate(const tgi_step *step, const tg_target *target, tgi_entry *entry);
tgi_jit_request tgi_entry_request(const tgi_entry *entry, const tgi_step *step, const tg_target *target);

#endif
