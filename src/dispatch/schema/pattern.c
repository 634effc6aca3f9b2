#include "dispatch/schema/pattern.h"

#include "base/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define REFUSE(...) TGI_FAIL(TG_ERR_PLUGIN, __VA_ARGS__)

enum { MAX_SCALE = 512 }; /* times any valid extent, it still fits 64 bits */
enum { MAX_NESTING = 8 };

/* Each read_* leaves what it read as the schema's last term. */
typedef struct reader {
    const char *cursor;
    tgi_schema *schema;
    int nesting;
} reader;

static tg_status malformed(void) {
    return REFUSE("is not a pattern such as \"[..., M, 2N, H-R+1, ceil(K/128), 4]\", of at most %d axes and "
                  "%d names in the op",
                  TG_MAX_RANK, TG_MAX_DIMS);
}

static bool accept(reader *r, const char *token) {
    r->cursor += strspn(r->cursor, " ");
    if (strncmp(r->cursor, token, strlen(token)) != 0)
        return false;
    r->cursor += strlen(token);
    return true;
}

static int last_term(const reader *r) { return r->schema->term_count - 1; }

static tg_status add_term(reader *r, tgi_term term) {
    if (r->schema->term_count == TGI_MAX_TERMS)
        return REFUSE("takes the op's formulas past %d names, numbers and signs", TGI_MAX_TERMS);
    r->schema->terms[r->schema->term_count++] = term;
    return TG_OK;
}

/* Of the term `left` and the last one. */
static tg_status add_operation(reader *r, tgi_term_kind kind, int left) {
    const tgi_term *a = &r->schema->terms[left], *b = &r->schema->terms[last_term(r)];
    return add_term(r, (tgi_term){kind, left, a->dims | b->dims, a->attrs | b->attrs});
}

static tg_status read_name(reader *r) {
    tgi_schema *schema = r->schema;
    tgi_word name = {r->cursor, tgi_identifier_length(r->cursor)};
    if (name.length == 0 || name.length >= TGI_MAX_NAME)
        return malformed();
    r->cursor += name.length;
    for (int index = 0; index < schema->attr_count; index++) {
        const tg_attr_spec *attr = &schema->op->attrs[index];
        if (!tgi_word_is(name, attr->name))
            continue;
        if (attr->type != TG_ATTR_INT || attr->runtime || attr->optional)
            return REFUSE("uses the attribute %s; expected an int that is neither optional nor runtime",
                          attr->name);
        return add_term(r, (tgi_term){TGI_TERM_ATTR, index, .attrs = (uint16_t)(1U << index)});
    }
    int index = tgi_dim_index(schema, name);
    if (index < 0) {
        if (schema->dim_count == TG_MAX_DIMS)
            return malformed();
        index = schema->dim_count++;
        memcpy(schema->dim_names[index], name.start, (size_t)name.length);
    }
    return add_term(r, (tgi_term){TGI_TERM_DIM, index, .dims = (uint16_t)(1U << index)});
}

/* "4", or "2N". */
static tg_status read_number(reader *r) {
    char *end = NULL;
    long value = strtol(r->cursor, &end, 10);
    bool scales = tgi_identifier_length(end) > 0;
    if (value > INT32_MAX || (scales && value == 0))
        return malformed();
    r->cursor = end;
    TG_TRY(add_term(r, (tgi_term){.kind = TGI_TERM_NUMBER, .value = (int32_t)value}));
    if (!scales)
        return TG_OK;
    int number = last_term(r);
    TG_TRY(read_name(r));
    return add_operation(r, TGI_TERM_TIMES, number);
}

// NOLINTBEGIN(misc-no-recursion): MAX_NESTING bounds it.
static tg_status read_sum(reader *r);

static tg_status read_factor(reader *r) {
    bool rounds_up = accept(r, "ceil(");
    if (!rounds_up && !accept(r, "("))
        return isdigit((unsigned char)*r->cursor) ? read_number(r) : read_name(r);
    if (++r->nesting > MAX_NESTING)
        return REFUSE("has more than %d brackets inside each other", MAX_NESTING);
    TG_TRY(read_sum(r));
    r->nesting--;
    tgi_term *inside = &r->schema->terms[last_term(r)];
    if (rounds_up && inside->kind != TGI_TERM_DOWN)
        return REFUSE("has a ceil of something other than a division");
    if (rounds_up)
        inside->kind = TGI_TERM_UP;
    return accept(r, ")") ? TG_OK : malformed();
}

static tg_status read_product(reader *r) {
    TG_TRY(read_factor(r));
    for (bool times; (times = accept(r, "*")) || accept(r, "/");) {
        int left = last_term(r);
        TG_TRY(read_factor(r));
        TG_TRY(add_operation(r, times ? TGI_TERM_TIMES : TGI_TERM_DOWN, left));
    }
    return TG_OK;
}

static tg_status read_sum(reader *r) {
    TG_TRY(read_product(r));
    for (bool plus; (plus = accept(r, "+")) || accept(r, "-");) {
        int left = last_term(r);
        TG_TRY(read_product(r));
        TG_TRY(add_operation(r, plus ? TGI_TERM_PLUS : TGI_TERM_MINUS, left));
    }
    return TG_OK;
}
// NOLINTEND(misc-no-recursion)

/* Whether the terms are "4", "N", "2N", "N+1" or "2N+1", which an operand's shape can be solved for. */
static bool is_linear(const tgi_term *terms, int count, tg_extent *extent) {
    *extent = (tg_extent){.scale = 1};
    if (count == 1 && terms[0].kind == TGI_TERM_NUMBER) {
        *extent = (tg_extent){.index = -1, .offset = terms[0].value};
        return true;
    }
    if (count > 2 && terms[count - 1].kind == TGI_TERM_PLUS && terms[count - 2].kind == TGI_TERM_NUMBER) {
        count -= 2;
        extent->offset = terms[count].value;
    }
    if (count == 3 && terms[0].kind == TGI_TERM_NUMBER && terms[2].kind == TGI_TERM_TIMES) {
        extent->scale = terms++->value;
        count = 1;
    }
    extent->index = terms[0].value;
    return count == 1 && terms[0].kind == TGI_TERM_DIM && extent->scale >= 1 && extent->scale <= MAX_SCALE;
}

static tg_status read_extent(reader *r, tg_extent *extent) {
    tgi_schema *schema = r->schema;
    int first = schema->term_count;
    TG_TRY(read_sum(r));
    if (!is_linear(&schema->terms[first], schema->term_count - first, extent)) {
        *extent = (tg_extent){.index = TG_FORMULA, .offset = last_term(r)};
        return TG_OK;
    }
    schema->term_count = first;
    schema->solvable_dims |= extent->index < 0 ? 0 : 1U << extent->index;
    return TG_OK;
}

tg_status tgi_pattern_parse(const char *text, tgi_schema *schema, tg_pattern *pattern) {
    reader r = {.cursor = text, .schema = schema};
    pattern->text = text;
    if (!text || !accept(&r, "["))
        return malformed();
    pattern->has_batch = accept(&r, "...");
    while (!accept(&r, "]")) {
        bool is_first = pattern->rank == 0 && !pattern->has_batch;
        if (pattern->rank == TG_MAX_RANK || (!is_first && !accept(&r, ",")))
            return malformed();
        TG_TRY(read_extent(&r, &pattern->axis[pattern->rank++]));
    }
    return r.cursor[strspn(r.cursor, " ")] == '\0' ? TG_OK : malformed();
}
