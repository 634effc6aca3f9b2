/* One axis of a pattern: what it depends on, and its value. */
#ifndef TILEGYM_DISPATCH_SCHEMA_EXTENT_H
#define TILEGYM_DISPATCH_SCHEMA_EXTENT_H

#include "dispatch/schema/schema.h"

/* As tg_extent_value. */
int64_t tgi_extent_value(const tgi_schema *schema, const tg_problem *problem, tg_extent extent);

/* A bit for each index into tg_problem.dim, or into tg_problem.attr. */
static inline uint32_t tgi_extent_dims(const tgi_schema *schema, tg_extent extent) {
    if (extent.index == TG_FORMULA)
        return schema->terms[extent.offset].dims;
    return extent.index < 0 ? 0 : 1U << extent.index;
}
static inline uint32_t tgi_extent_attrs(const tgi_schema *schema, tg_extent extent) {
    return extent.index == TG_FORMULA ? schema->terms[extent.offset].attrs : 0;
}

#endif
