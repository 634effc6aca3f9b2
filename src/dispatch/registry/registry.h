/* The (op, backend) table. Readers take no lock: each tg_register publishes a whole new generation of it. */
#ifndef TILEGYM_DISPATCH_REGISTRY_REGISTRY_H
#define TILEGYM_DISPATCH_REGISTRY_REGISTRY_H

#include "dispatch/schema/schema.h"

extern const tg_table tgi_builtin_table; /* the build generates it */

typedef struct tgi_backend {
    tg_impl impl; /* with toolchain and priority filled in */
    const tg_table *table;
} tgi_backend;

/* An op as one generation knows it. It never changes and is never freed, so its address stands for the op
 * and the generation together. */
typedef struct tgi_registered_op {
    const tgi_schema *schema;
    const tgi_backend *backends; /* by falling priority */
    size_t backend_count;
} tgi_registered_op;

/* Fails with the nearest name, or as tg_registry_status does. */
tg_status tgi_find_op(const char *name, const tgi_registered_op **op);
/* NULL for an op that is not registered. */
const tgi_schema *tgi_schema_of(const tg_op *op);

/* The backend list that holds for a call: its own, else TILEGYM_BACKEND, else NULL. Only after tgi_find_op.
 */
const char *tgi_backend_list(const tg_call *call);

#endif
