/* The same call at other sizes: its types, attributes and layouts stay, and its extents change. */
#ifndef TILEGYM_DISPATCH_AHEAD_SIZES_H
#define TILEGYM_DISPATCH_AHEAD_SIZES_H

#include "dispatch/plan/plan.h"

enum { TGI_FIRST_BATCH_EXTENT = TG_MAX_DIMS, TGI_EXTENTS = TG_MAX_DIMS + TG_MAX_RANK };

/* A problem's named extents, and then those of its "...". */
typedef struct tgi_size {
    int64_t of[TGI_EXTENTS];
} tgi_size;

tgi_size tgi_size_of(const tg_problem *problem);
/* With other extents. Its tensors are still those of the old size. */
tg_problem tgi_problem_at(const tg_problem *problem, const tgi_size *size);

/* Each extent goes from `first` to `last` by `step`. Those with a bit in `tied` move together, and any other
 * by itself. */
typedef struct tgi_size_range {
    tgi_size first, last;
    uint32_t tied;
    int64_t step;
} tgi_size_range;

bool tgi_range_holds(const tgi_size_range *range, const tgi_size *size);

/* A call with room for its tensors. It points into itself, so do not copy it. */
typedef struct tgi_sized_call {
    tg_call call;
    tg_tensor operands[TGI_OPERAND_SLOTS];
} tgi_sized_call;

/* `problem` is the example's; its tensors are not read. The result has the example's strings, and its
 * addresses, of which only the alignment means anything. */
void tgi_resize(const tgi_schema *schema, const tg_call *example, const tg_problem *problem,
                const tgi_size *size, tgi_sized_call *resized);

/* Has workers compile the kernels that the call takes if it is not tuned. */
tg_status tgi_compile_call_soon(const tgi_registered_op *op, const tg_call *call, tg_device device,
                                const tg_target *target, tgi_turn turn);

#endif
