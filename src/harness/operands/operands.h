/* A case's operands, with memory and data. */
#ifndef TILEGYM_HARNESS_OPERANDS_OPERANDS_H
#define TILEGYM_HARNESS_OPERANDS_OPERANDS_H

#include "harness/operands/buffer.h"
#include "harness/operands/oracle.h"

typedef struct tgh_operands {
    tgh_case item;
    tg_device device;
    /* Contiguous on the host: the inputs as they were made, and the outputs as they were last collected. */
    tg_tensor values[TGH_OPERANDS];
    tg_bound_problem bound;          /* of `values` */
    tgh_buffer buffer[TGH_OPERANDS]; /* an output in place has none */
    tgh_oracle *oracle;              /* empty until a result is verified */
} tgh_operands;

/* Makes random inputs and poisoned outputs, with guards around each. A benchmark asks for several identical
 * `copies`, to rotate through. The data is on the device on return. */
tg_status tgh_operands_create(const tgh_case *item, tg_device device, size_t copies, tgh_operands **operands);
/* Fails if so many copies of the call's operands and workspace would not fit the host's memory. */
tg_status tgh_check_room(const tgh_call *call, size_t copies);
void tgh_operands_destroy(tgh_operands *operands); /* NULL is allowed */
/* The call on one copy. */
void tgh_operands_call(const tgh_operands *operands, size_t copy, tgh_call *call);
/* Puts a copy's inputs back and poisons its outputs. No work may be running on it. */
tg_status tgh_operands_reset(tgh_operands *operands, size_t copy);

/* ---- The steps of a check ---- */

/* Makes the values but no buffers, which is all that the reference needs. */
tg_status tgh_values_create(const tgh_case *item, tgh_operands **operands);
/* Adds the buffers. They hold nothing until a reset. */
tg_status tgh_buffers_create(tgh_operands *operands, tg_device device, size_t copies, bool ends_bare);
/* A reset with poison in place of the float inputs. */
tg_status tgh_operands_spoil(tgh_operands *operands);
/* Reads the outputs into `values`. Fails if a guard or an input has changed. */
tg_status tgh_operands_collect(const tgh_operands *operands, size_t copy);

#endif
