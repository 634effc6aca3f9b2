/* From a shape's text, such as "[..., 2N, ceil(K/128)]", to its pattern. */
#ifndef TILEGYM_DISPATCH_SCHEMA_PATTERN_H
#define TILEGYM_DISPATCH_SCHEMA_PATTERN_H

#include "dispatch/schema/schema.h"

/* Adds new names and formulas to the schema, whose attributes must be there already. The message says only
 * what is wrong, not with which shape. */
tg_status tgi_pattern_parse(const char *text, tgi_schema *schema, tg_pattern *pattern);

#endif
