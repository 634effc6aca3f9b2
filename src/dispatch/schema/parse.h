/* From an op's declaration to its schema. */
#ifndef TILEGYM_DISPATCH_SCHEMA_PARSE_H
#define TILEGYM_DISPATCH_SCHEMA_PARSE_H

#include "dispatch/schema/schema.h"

/* TG_ERR_PLUGIN, with what is wrong, for a declaration that breaks the rules of <tilegym/op.h>. */
tg_status tgi_schema_parse(const tg_op *op, tgi_schema *schema);

#endif
