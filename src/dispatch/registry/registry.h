/* The (op, backend) table. Readers take no lock: each tg_register publishes a whole new generation of it. */
#ifndef TILEGYM_DISPATCH_REGISTRY_REGISTRY_H
#define TILEGYM_DISPATCH_REGISTRY_REGISTRY_H

#include "dispatch/registry/generation.h"

/* Fails with the nearest name, or as tg_registry_status does. */
tg_status tgi_find_op(const char *name, const tgi_registered_op **op);
/* NULL for an op that is not registered. */
const tgi_schema *tgi_schema_of(const tg_op *op);

/* The backend list that holds for a call: its own, else TILEGYM_BACKEND, else NULL. Only after tgi_find_op.
 */
const char *tgi_backend_list(const tg_call *call);

#endif
