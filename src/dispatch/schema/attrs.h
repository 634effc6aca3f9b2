/* From a call's named attributes to a problem's values. */
#ifndef TILEGYM_DISPATCH_SCHEMA_ATTRS_H
#define TILEGYM_DISPATCH_SCHEMA_ATTRS_H

#include "dispatch/schema/schema.h"

/* What tg_problem.attr holds for an optional attribute that was left out. No call can give it: as a float it
 * is a NaN, and as an int it is refused. */
#define TGI_LEFT_OUT INT64_MAX

static inline bool tgi_is_left_out(const tg_attr_spec *spec, tg_value value) {
    return spec->optional && value.i == TGI_LEFT_OUT;
}

/* -1 for NULL, or a name that the op does not have. */
int tgi_attr_index(const tg_op *op, const char *name);
/* Fails with TG_ERR_NOT_FOUND and the nearest name. */
tg_status tgi_unknown_attr(const tg_op *op, const char *name);

/* Whether the value of a bool, int or float is in its range. */
tg_status tgi_check_number(const tg_attr_spec *spec, tg_value value);
/* Checks names, types and ranges, and fills all TG_MAX_ATTRS `values` as in tg_problem.attr. */
tg_status tgi_resolve_attrs(const tgi_schema *schema, const tg_attr *attrs, tg_value *values);

/* A string attribute's choice; of length 0 past the end. */
tgi_word tgi_choice_at(const tg_attr_spec *spec, int64_t index);
/* A resolved value as a problem line spells it. */
tgi_phrase tgi_attr_phrase(const tg_attr_spec *spec, tg_value value);

#endif
