#include "dispatch/schema/attrs.h"

#include "base/error.h"

#include <float.h>
#include <math.h>
#include <string.h>

int tgi_attr_index(const tg_op *op, const char *name) {
    for (int index = 0; name && index < TG_MAX_ATTRS && op->attrs[index].name; index++) {
        const char *known = op->attrs[index].name;
        if (known[0] == name[0] && strcmp(known, name) == 0)
            return index;
    }
    return -1;
}

tg_status tgi_unknown_attr(const tg_op *op, const char *name) {
    tgi_nearest nearest = {.wanted = tgi_word_of(name ? name : "")};
    for (int index = 0; index < TG_MAX_ATTRS && op->attrs[index].name; index++)
        tgi_nearest_offer(&nearest, tgi_word_of(op->attrs[index].name));
    return TGI_FAIL(TG_ERR_NOT_FOUND, "unknown attribute \"%s\"%s", nearest.wanted.start,
                    op->attrs[0].name ? tgi_nearest_hint(&nearest).text : "; the op has none");
}

tgi_word tgi_choice_at(const tg_attr_spec *spec, int64_t index) {
    const char *cursor = spec->choices;
    for (tgi_word choice; tgi_next_word(&cursor, &choice);)
        if (index-- == 0)
            return choice;
    return tgi_word_of("");
}

tgi_phrase tgi_attr_phrase(const tg_attr_spec *spec, tg_value value) {
    if (tgi_is_left_out(spec, value))
        return (tgi_phrase){"none"};
    if (spec->type == TG_ATTR_FLOAT)
        return tgi_number_phrase(value.f);
    tgi_phrase phrase;
    tgi_writer writer = tgi_phrase_writer(&phrase);
    if (spec->type == TG_ATTR_STR) {
        tgi_word choice = tgi_choice_at(spec, value.i);
        tgi_write(&writer, "%.*s", choice.length, choice.start);
    } else {
        tgi_write(&writer, "%lld", (long long)value.i);
    }
    return phrase;
}

static tg_status resolve_choice(const tg_attr_spec *spec, const char *text, tg_value *value) {
    if (!text)
        return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is NULL; expected one of: %s", spec->name,
                        spec->choices);
    const char *cursor = spec->choices;
    tgi_word choice;
    for (value->i = 0; tgi_next_word(&cursor, &choice); value->i++)
        if (tgi_word_is(choice, text))
            return TG_OK;

    tgi_nearest nearest = {.wanted = tgi_word_of(text)};
    for (cursor = spec->choices; tgi_next_word(&cursor, &choice);)
        tgi_nearest_offer(&nearest, choice);
    return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is \"%s\", which is not one of: %s%s", spec->name, text,
                    spec->choices, tgi_nearest_hint(&nearest).text);
}

typedef struct range {
    double min, max;
} range;

static range range_of(const tg_attr_spec *spec) {
    if (spec->type == TG_ATTR_BOOL)
        return (range){0, 1};
    if (spec->min < spec->max)
        return (range){spec->min, spec->max};
    return (range){-FLT_MAX, FLT_MAX}; /* a kernel gets a float as f32; this holds every int too */
}

tg_status tgi_check_number(const tg_attr_spec *spec, tg_value value) {
    double number = spec->type == TG_ATTR_FLOAT ? value.f : (double)value.i;
    if (isnan(number))
        return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is NaN; expected a number", spec->name);
    if (tgi_is_left_out(spec, value))
        return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is 2^63 - 1; expected less", spec->name);
    range allowed = range_of(spec);
    if (number < allowed.min || number > allowed.max)
        return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is %s; expected %s to %s%s", spec->name,
                        tgi_attr_phrase(spec, value).text, tgi_number_phrase(allowed.min).text,
                        tgi_number_phrase(allowed.max).text,
                        spec->optional ? ", or that it is left out" : "");
    if (number != 0 && fabs(number) < FLT_MIN)
        return TGI_FAIL(TG_ERR_ARGUMENT,
                        "attribute %s is %s, which is too near 0 for an f32; the least is %.2g", spec->name,
                        tgi_attr_phrase(spec, value).text, FLT_MIN);
    return TG_OK;
}

static const char *type_name(tg_attr_type type) {
    static const char *const names[] = {"of no type", "a bool", "an int", "a float", "a string"};
    return names[(size_t)type < TGI_COUNT(names) ? type : TG_ATTR_NONE];
}

static tg_status resolve(const tg_attr_spec *spec, const tg_attr *attr, tg_value *value) {
    bool int_stands_in = attr->type == TG_ATTR_INT && spec->type != TG_ATTR_STR;
    if (attr->type != spec->type && !int_stands_in)
        return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is %s; expected %s", spec->name, type_name(attr->type),
                        type_name(spec->type));
    if (spec->type == TG_ATTR_STR)
        return resolve_choice(spec, attr->value.s, value);
    *value =
        int_stands_in && spec->type == TG_ATTR_FLOAT ? (tg_value){.f = (double)attr->value.i} : attr->value;
    return tgi_check_number(spec, *value);
}

/* A bit for each. Most are empty, and this way cost no branch. */
static inline uint32_t named_entries(const tg_attr *attrs) {
    uint32_t named = 0;
#pragma GCC unroll 16
    for (int i = 0; i < TG_MAX_ATTRS; i++)
        named |= (uint32_t)(attrs[i].name != NULL) << i;
    return named;
}

tg_status tgi_resolve_attrs(const tgi_schema *schema, const tg_attr *attrs, tg_value *values) {
    const tg_op *op = schema->op;
    memcpy(values, schema->defaults, sizeof schema->defaults);
    uint32_t given = 0;
    for (uint32_t rest = named_entries(attrs); rest; rest &= rest - 1) {
        const tg_attr *attr = &attrs[__builtin_ctz(rest)];
        int index = tgi_attr_index(op, attr->name);
        if (index < 0)
            return tgi_unknown_attr(op, attr->name);
        if (given >> index & 1)
            return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is given twice", attr->name);
        given |= 1U << index;
        TG_TRY(resolve(&op->attrs[index], attr, &values[index]));
    }
    uint32_t missing = schema->required_attrs & ~given;
    if (missing)
        return TGI_FAIL(TG_ERR_ARGUMENT, "attribute %s is required", op->attrs[__builtin_ctz(missing)].name);
    return TG_OK;
}
