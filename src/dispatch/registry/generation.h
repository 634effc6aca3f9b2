/* One generation of the registry: all that some tables hold, checked and indexed. Immutable once built. */
#ifndef TILEGYM_DISPATCH_REGISTRY_GENERATION_H
#define TILEGYM_DISPATCH_REGISTRY_GENERATION_H

#include "dispatch/schema/schema.h"

#include <string.h>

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

typedef struct tgi_generation {
    const struct tgi_generation *previous; /* it stays alive: readers may still be in it */
    const tg_table *table;                 /* what this generation added */
    size_t table_count;
    tgi_schema *schemas;    /* of that table's ops */
    tgi_registered_op *ops; /* sorted by name */
    size_t op_count;
    tgi_backend *backends; /* each op's lie together */
    size_t backend_count;
    const tgi_registered_op **index; /* open addressing, by the name's hash */
    size_t index_mask;
} tgi_generation;

/* The generation of no tables. */
extern const tgi_generation tgi_empty_generation;

/* Builds `previous` plus `table`, or refuses the table with TG_ERR_PLUGIN. */
tg_status tgi_generation_extend(const tgi_generation *previous, const tg_table *table,
                                const tgi_generation **next);

/* The place in `index` that holds the op, or the empty one where it would go. */
static inline size_t tgi_generation_probe(const tgi_generation *generation, const char *name) {
    size_t place = tgi_hash_text(0, name) >> 32;
    for (;; place++) {
        const tgi_registered_op *op = generation->index[place & generation->index_mask];
        if (!op || strcmp(op->schema->op->name, name) == 0)
            return place & generation->index_mask;
    }
}

static inline const tgi_registered_op *tgi_generation_find(const tgi_generation *generation,
                                                           const char *name) {
    return generation->index[tgi_generation_probe(generation, name)];
}

/* The backends that the library names, whether or not an op has them, then every registered one, with
 * repeats. NULL past the end. */
const char *tgi_generation_backend_name(const tgi_generation *generation, size_t index);
/* For a name that is no op of the generation: `unknown op "ad"; did you mean "add"?` */
tg_status tgi_generation_unknown_op(const tgi_generation *generation, const char *name, tg_status status);

#endif
