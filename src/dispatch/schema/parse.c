#include "dispatch/schema/parse.h"

#include "base/error.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/schema/pattern.h"

#include <stdio.h>
#include <string.h>

#define REFUSE(...) TGI_FAIL(TG_ERR_PLUGIN, __VA_ARGS__)

static tg_status check_name(const char *kind, const char *name) {
    if (!name)
        return REFUSE("an %s has no name", kind);
    if (!tgi_is_identifier(name) || strlen(name) >= TGI_MAX_NAME)
        return REFUSE("the %s name \"%s\" is not an identifier of fewer than %d characters", kind, name,
                      TGI_MAX_NAME);
    return TG_OK;
}

/* ---- Operands ---- */

static int find_operand(const tgi_schema *schema, tgi_word name, int first_slot, int end_slot) {
    for (int slot = first_slot; slot < end_slot; slot++)
        if (schema->operands[slot].spec && tgi_word_is(name, schema->operands[slot].spec->name))
            return slot;
    return -1;
}

static tg_status parse_types(tgi_schema *schema, int slot) {
    tgi_operand_schema *operand = &schema->operands[slot];
    const tg_operand_spec *spec = operand->spec;
    for (uint32_t rest = spec->types; rest; rest &= rest - 1)
        if (tg_dtype_size((tg_dtype)__builtin_ctz(rest)) == 0)
            return REFUSE("its types 0x%x are not made by TG_TYPE", spec->types);
    if (!spec->types && !spec->like)
        return REFUSE("it has neither types nor like");
    operand->like = spec->like ? find_operand(schema, tgi_word_of(spec->like), 0, slot) : -1;
    if (spec->like && operand->like < 0)
        return REFUSE("it is like \"%s\", which is no earlier operand", spec->like);
    return TG_OK;
}

static tg_status parse_shape(tgi_schema *schema, int slot) {
    tgi_operand_schema *operand = &schema->operands[slot];
    const tg_operand_spec *spec = operand->spec;
    if (tgi_pattern_parse(spec->shape, schema, &operand->pattern) != TG_OK)
        return REFUSE("its shape \"%s\" %s", spec->shape ? spec->shape : "", tg_last_error());
    if (spec->broadcast && tgi_is_output(slot))
        return REFUSE("only an input can broadcast");
    if (spec->exact_axes > (uint64_t)(spec->broadcast ? operand->pattern.rank : 0))
        return REFUSE("its exact_axes need broadcast, and as many named axes");

    operand->transposed_by = tgi_attr_index(schema->op, spec->transposed_by);
    if (!spec->transposed_by)
        return TG_OK;
    const tg_attr_spec *attr = operand->transposed_by < 0 ? NULL : &schema->op->attrs[operand->transposed_by];
    if (!attr || attr->type != TG_ATTR_BOOL || attr->runtime)
        return REFUSE("it is transposed by \"%s\", which is no plan-time bool attribute",
                      spec->transposed_by);
    if (operand->pattern.rank < 2)
        return REFUSE("it is transposed, but its shape \"%s\" has fewer than two axes", spec->shape);
    return TG_OK;
}

/* After all operands, since the input may come later. */
static tg_status parse_when_given(tgi_schema *schema, tgi_operand_schema *operand) {
    const char *name = operand->spec->when_given.input, *shape = operand->spec->when_given.shape;
    if (!name && !shape)
        return TG_OK;
    int input = name ? find_operand(schema, tgi_word_of(name), 0, TGI_FIRST_OUTPUT_SLOT) : -1;
    if (input < 0 || !schema->operands[input].spec->optional)
        return REFUSE("its when_given names \"%s\", which is no optional input", name ? name : "");
    tg_pattern *other = &operand->other_pattern;
    if (tgi_pattern_parse(shape, schema, other) != TG_OK)
        return REFUSE("its when_given shape \"%s\" %s", shape ? shape : "", tg_last_error());
    if (other->rank != operand->pattern.rank || other->has_batch != operand->pattern.has_batch)
        return REFUSE("its when_given shape \"%s\" has not the axes of \"%s\"", shape, operand->spec->shape);
    operand->other_input = 1U << input;
    return TG_OK;
}

static tg_status parse_in_place(tgi_schema *schema, int slot) {
    tgi_operand_schema *operand = &schema->operands[slot];
    const char *cursor = operand->spec->in_place;
    for (tgi_word name; tgi_next_word(&cursor, &name);) {
        int input = find_operand(schema, name, 0, TGI_FIRST_OUTPUT_SLOT);
        if (!tgi_is_output(slot))
            return REFUSE("only an output can be in_place");
        if (input < 0)
            return REFUSE("its in_place names \"%.*s\", which is no input", name.length, name.start);
        operand->in_place |= 1U << input;
    }
    if (operand->spec->in_place_only && __builtin_popcount(operand->in_place) != 1)
        return REFUSE("it is in_place_only, so its in_place must name one input");
    return TG_OK;
}

static tg_status parse_operand(tgi_schema *schema, int slot) {
    if (!TGI_RESERVED_IS_ZERO(schema->operands[slot].spec))
        return REFUSE("its reserved fields are not zero");
    TG_TRY(parse_types(schema, slot));
    TG_TRY(parse_shape(schema, slot));
    return parse_in_place(schema, slot);
}

static tg_status parse_operands(tgi_schema *schema, const tg_operand_spec *specs, int room, int first_slot,
                                int *count) {
    const char *kind = tgi_is_output(first_slot) ? "output" : "input";
    for (int i = 0; i < room; i++) {
        if (!specs[i].name && !specs[i].shape)
            continue;
        TG_TRY(check_name(kind, specs[i].name));
        if (i != (*count)++)
            return REFUSE("%s %s follows a gap", kind, specs[i].name);
        if (find_operand(schema, tgi_word_of(specs[i].name), first_slot, first_slot + i) >= 0)
            return REFUSE("two %ss are named %s", kind, specs[i].name);
        tgi_operand_schema *operand = &schema->operands[first_slot + i];
        operand->spec = &specs[i];
        (void)snprintf(operand->label, sizeof operand->label, "%s %s", kind, specs[i].name);
        TG_TRY(tgi_blame(operand->label, parse_operand(schema, first_slot + i)));
    }
    return TG_OK;
}

/* ---- Attributes ---- */

static tg_status check_choices(const tg_attr_spec *spec) {
    if (tgi_choice_at(spec, 0).length == 0)
        return REFUSE("attribute %s is a string, but has no choices", spec->name);
    if (spec->choices[0] == ' ' || strchr(spec->choices, ','))
        return REFUSE("attribute %s has the choices \"%s\"; expected words with only spaces between them",
                      spec->name, spec->choices);
    if (spec->fallback.s)
        return REFUSE("attribute %s has a fallback, but a string's default is its first choice", spec->name);
    return TG_OK;
}

static tg_status check_range_and_default(const tg_attr_spec *spec) {
    if (!(spec->min < spec->max) && (spec->min != 0 || spec->max != 0))
        return REFUSE("attribute %s has min %g and max %g; expected min below max, or neither", spec->name,
                      spec->min, spec->max);
    if (!spec->required && !spec->optional && tgi_check_number(spec, spec->fallback) != TG_OK)
        return REFUSE("by default, %s", tg_last_error());
    return TG_OK;
}

static tg_status parse_attr(tgi_schema *schema, int index) {
    const tg_attr_spec *spec = &schema->op->attrs[index];
    TG_TRY(check_name("attribute", spec->name));
    if (index != schema->attr_count++)
        return REFUSE("attribute %s follows a gap", spec->name);
    if (tgi_attr_index(schema->op, spec->name) != index)
        return REFUSE("two attributes are named %s", spec->name);
    if (spec->type < TG_ATTR_BOOL || spec->type > TG_ATTR_STR)
        return REFUSE("attribute %s has type %d, which is no tg_attr_type", spec->name, (int)spec->type);
    TG_TRY(spec->type == TG_ATTR_STR ? check_choices(spec) : check_range_and_default(spec));
    if (!TGI_RESERVED_IS_ZERO(spec))
        return REFUSE("attribute %s has reserved fields that are not zero", spec->name);
    if (spec->optional && (spec->type == TG_ATTR_STR || spec->required || spec->fallback.i))
        return REFUSE("attribute %s is optional; expected a number with no fallback, and not required",
                      spec->name);
    schema->defaults[index] = spec->optional ? (tg_value){.i = TGI_LEFT_OUT} : spec->fallback;
    schema->runtime_attrs |= (uint32_t)spec->runtime << index;
    schema->required_attrs |= (uint32_t)spec->required << index;
    return TG_OK;
}

/* ---- The whole op ---- */

/* Extents, attributes and optional operands are all keys of a problem line. */
static tg_status check_key(const tgi_schema *schema, const char *key) {
    int uses = (tgi_dim_index(schema, tgi_word_of(key)) >= 0) + (tgi_attr_index(schema->op, key) >= 0);
    int slot = find_operand(schema, tgi_word_of(key), 0, TGI_OPERAND_SLOTS);
    uses += slot >= 0 && schema->operands[slot].spec->optional;
    uses += strcmp(key, "dtype") == 0 || strcmp(key, "batch") == 0 || strcmp(key, "shape") == 0;
    return uses > 1 ? REFUSE("\"%s\" would mean two things in a problem line", key) : TG_OK;
}

/* In Python an attribute can go only by keyword, as inputs and the call's own settings do too. */
static tg_status check_keyword(const tgi_schema *schema, const char *attr) {
    bool is_taken = find_operand(schema, tgi_word_of(attr), 0, TGI_FIRST_OUTPUT_SLOT) >= 0;
    for (const char *const *setting = TG_LINES("backend", "out", "stream", "want"); *setting; setting++)
        is_taken |= strcmp(attr, *setting) == 0;
    return is_taken ? REFUSE("\"%s\" would mean two things in a call from Python", attr) : TG_OK;
}

static bool has_attr(const tgi_schema *schema, tgi_word name) {
    for (int index = 0; index < schema->attr_count; index++)
        if (tgi_word_is(name, schema->op->attrs[index].name))
            return true;
    return false;
}

static tg_status check_names(const tgi_schema *schema) {
    for (int index = 0; index < schema->attr_count; index++) {
        TG_TRY(check_key(schema, schema->op->attrs[index].name));
        TG_TRY(check_keyword(schema, schema->op->attrs[index].name));
    }
    for (int index = 0; index < schema->dim_count; index++) {
        TG_TRY(check_key(schema, schema->dim_names[index]));
        if (!(schema->solvable_dims >> index & 1))
            return REFUSE(
                "%s is only in formulas; expected an axis that gives its value, or an int attribute",
                schema->dim_names[index]);
    }
    const char *cursor = schema->op->independent;
    for (tgi_word name; tgi_next_word(&cursor, &name);)
        if (!tgi_word_is(name, "...") && tgi_dim_index(schema, name) < 0)
            return REFUSE("independent names \"%.*s\", which is in no shape", name.length, name.start);
    cursor = schema->op->added;
    for (tgi_word name; tgi_next_word(&cursor, &name);)
        if (find_operand(schema, name, 0, TGI_OPERAND_SLOTS) < 0 && !has_attr(schema, name))
            return REFUSE("added names \"%.*s\", which is no operand or attribute", name.length, name.start);
    return TG_OK;
}

static tg_status parse_op(const tg_op *op, tgi_schema *schema) {
    if (!op->reference)
        return REFUSE("it has no reference");
    if (!TGI_RESERVED_IS_ZERO(op))
        return REFUSE("its reserved fields are not zero");
    for (int index = 0; index < TG_MAX_ATTRS; index++)
        if (op->attrs[index].name || op->attrs[index].type)
            TG_TRY(parse_attr(schema, index));
    TG_TRY(parse_operands(schema, op->inputs, TG_MAX_INPUTS, 0, &schema->input_count));
    TG_TRY(parse_operands(schema, op->outputs, TG_MAX_OUTPUTS, TGI_FIRST_OUTPUT_SLOT, &schema->output_count));
    for (tgi_operand_schema *each = schema->operands; each < schema->operands + TGI_OPERAND_SLOTS; each++)
        if (each->spec)
            TG_TRY(tgi_blame(each->label, parse_when_given(schema, each)));
    return schema->output_count > 0 ? check_names(schema) : REFUSE("it has no output");
}

tg_status tgi_schema_parse(const tg_op *op, tgi_schema *schema) {
    *schema = (tgi_schema){.op = op};
    TG_TRY(check_name("op", op->name));
    if (parse_op(op, schema) != TG_OK)
        return REFUSE("op %s: %s", op->name, tg_last_error());
    return TG_OK;
}
