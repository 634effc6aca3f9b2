/* Reads problem lines: splits one into settings, then applies every combination of their values. */
#include "harness/cases/parse.h"

#include "base/text.h"
#include "harness/cases/call.h"
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SETTINGS = 128, MAX_CASES = 32768, UNSET = -1 };
#define SPACES " \t\r\n"

/* KEY=VALUE,VALUE or OPERAND.FIELD=VALUE,VALUE, cut into strings in place. */
typedef struct setting {
    const char *key, *field;
    const char *values; /* strings, end to end */
    size_t count;       /* of values; a string that holds a range makes several */
} setting;

/* The range in "1..2048" or "4x1..512". A value that holds none has only `count`, which is 1. */
typedef struct range {
    const char *start, *end;
    int64_t first;
    size_t count;
} range;

static range range_in(const char *value) {
    range found = {.start = strstr(value, "..")};
    while (found.start && found.start > value && isdigit((unsigned char)found.start[-1]))
        found.start--;
    int64_t last = 0;
    if (!found.start || !(found.end = tgi_scan_range(found.start, &found.first, &last)))
        return (range){.count = 1};
    found.count = last - found.first < MAX_CASES ? (size_t)(last - found.first) + 1 : MAX_CASES + 1;
    return found;
}

static tg_status bad_value(const char *value, const char *expected) {
    return tg_fail(TG_ERR_ARGUMENT, "expected %s, got \"%s\"", expected, value);
}

/* Reads digits, and moves *text past them. */
static bool scan_count(const char **text, uint64_t most, uint64_t *count) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    errno = 0;
    *count = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0 && *count <= most;
}

tg_status tgh_parse_count(const char *text, uint64_t most, uint64_t *count) {
    const char *rest = text;
    if (scan_count(&rest, most, count) && !*rest)
        return TG_OK;
    return tg_fail(TG_ERR_ARGUMENT, "expected a whole number from 0 to %llu, got \"%s\"",
                   (unsigned long long)most, text);
}

static tg_status read_extent(const char *value, int64_t *extent) {
    uint64_t count = 0;
    TG_TRY(tgh_parse_count(value, INT64_MAX, &count));
    *extent = (int64_t)count;
    return TG_OK;
}

static tg_status read_shape(const char *value, tgh_shape *shape) {
    *shape = (tgh_shape){0};
    if (!strcmp(value, "scalar"))
        return TG_OK;
    uint64_t extent;
    for (const char *rest = value; shape->rank < TG_MAX_RANK && scan_count(&rest, INT64_MAX, &extent);
         rest++) {
        shape->extent[shape->rank++] = (int64_t)extent;
        if (!*rest)
            return TG_OK;
        if (*rest != 'x')
            break;
    }
    return bad_value(value, "up to 8 extents such as 2x3, or \"scalar\"");
}

static tg_status read_bool(const char *value, bool *flag) {
    *flag = !strcmp(value, "1") || !strcmp(value, "true");
    return *flag || !strcmp(value, "0") || !strcmp(value, "false") ? TG_OK : bad_value(value, "0 or 1");
}

static tg_status read_dtype(const char *value, tg_dtype *dtype) {
    *dtype = tg_dtype_from_name(value);
    return *dtype ? TG_OK : bad_value(value, "a type such as f32, f16 or bf16");
}

static tg_status read_name(const char *value, const char *const *names, int count, int *index) {
    char expected[256] = "one of";
    for (*index = 0; *index < count; ++*index) {
        if (!strcmp(value, names[*index]))
            return TG_OK;
        tgi_write(TGI_END_OF(expected), " %s", names[*index]);
    }
    return bad_value(value, expected);
}

static tg_status read_attr(const char *value, const tg_attr_spec *spec, tg_value *attr) {
    char *end;
    bool flag;
    errno = 0;
    switch (spec->type) {
    case TG_ATTR_BOOL:
        TG_TRY(read_bool(value, &flag));
        attr->i = flag;
        return TG_OK;
    case TG_ATTR_INT:
        attr->i = strtoll(value, &end, 10);
        return *value && !*end && !errno ? TG_OK : bad_value(value, "a 64-bit integer");
    case TG_ATTR_FLOAT:
        attr->f = strtod(value, &end);
        return *value && !*end && !isnan(attr->f) ? TG_OK : bad_value(value, "a number");
    default:
        attr->i = tgh_find_word(spec->choices, value);
        return attr->i >= 0
                   ? TG_OK
                   : tg_fail(TG_ERR_ARGUMENT, "expected one of %s, got \"%s\"", spec->choices, value);
    }
}

static tg_status set_field(tgh_case *item, int index, const char *field, const char *value) {
    const tg_operand_spec *spec = tgh_spec(item->op, index);
    tgh_operand *operand = &item->operand[index];
    int choice;
    if (!strcmp(field, "dtype")) {
        item->names_dtype |= index == 0;
        return read_dtype(value, index == 0 ? &item->dtype : &operand->dtype);
    }
    if (!strcmp(field, "layout")) {
        TG_TRY(read_name(value, tgh_layout_names, TGH_LAYOUTS, &choice));
        operand->layout = (tgh_layout)choice;
    } else if (!strcmp(field, "data") && index < TGH_FIRST_OUTPUT) {
        TG_TRY(read_name(value, tgh_data_names, TGI_DATA_KINDS, &choice));
        operand->data = (tgi_data)choice;
    } else if (!strcmp(field, "shape") && spec->broadcast) {
        operand->has_shape = true;
        return read_shape(value, &operand->shape);
    } else if (!strcmp(field, "in_place") && spec->in_place) {
        if (tgh_find_word(spec->in_place, value) < 0)
            return tg_fail(TG_ERR_ARGUMENT, "expected one of %s, got \"%s\"", spec->in_place, value);
        operand->is_in_place = true;
        operand->overwrites = tgh_find_operand(item->op, value);
    } else {
        return tg_fail(TG_ERR_NOT_FOUND, "%s has only dtype, layout%s%s%s", spec->name,
                       index < TGH_FIRST_OUTPUT ? ", data" : "", spec->broadcast ? ", shape" : "",
                       spec->in_place ? ", in_place" : "");
    }
    return TG_OK;
}

static tg_status unknown_key(const tg_op *op) {
    char keys[TGH_LINE_SIZE] = "dtype";
    if (tgh_has_batch(op))
        tgi_write(TGI_END_OF(keys), " %s", tgh_batch_key(op));
    for (int i = 0; i < tgh_dim_count(op); i++)
        tgi_write(TGI_END_OF(keys), " %s", tg_dim_name(op, (size_t)i));
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        tgi_write(TGI_END_OF(keys), " %s", op->attrs[i].name);
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i))
            tgi_write(TGI_END_OF(keys), " %s%s", tgh_spec(op, i)->name,
                      tgh_spec(op, i)->optional ? "" : ".*");
    return tg_fail(TG_ERR_NOT_FOUND, "no such key; there are %s layout data seed", keys);
}

/* The op's own names come first, so that an attribute may be called `seed`. */
static tg_status set_key(tgh_case *item, const char *key, const char *value) {
    const tg_op *op = item->op;
    int dim = tgh_find_dim(op, key), attr = tgh_find_attr(op, key), operand = tgh_find_operand(op, key);
    int followed = dim >= 0 ? tgh_find_dim(op, value) : -1;
    if (followed >= 0) {
        item->dim[dim] = item->dim[followed];
        return item->dim[dim] != UNSET ? TG_OK : tg_fail(TG_ERR_ARGUMENT, "give %s=... before it", value);
    }
    if (dim >= 0)
        return read_extent(value, &item->dim[dim]);
    if (attr >= 0) {
        item->has_attr[attr] = true;
        return read_attr(value, &op->attrs[attr], &item->attr[attr]);
    }
    if (operand >= 0 && tgh_spec(op, operand)->optional)
        return read_bool(value, &item->operand[operand].present);
    if (!strcmp(key, tgh_batch_key(op)) && tgh_has_batch(op))
        return read_shape(value, &item->batch);
    if (!strcmp(key, "dtype") || !strcmp(key, "data"))
        return set_field(item, 0, key, value);
    if (!strcmp(key, "seed") || !strcmp(key, "data_seed"))
        return tgh_parse_count(value, UINT64_MAX, &item->seed);
    if (strcmp(key, "layout") != 0)
        return unknown_key(op);
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i))
            TG_TRY(set_field(item, i, key, value));
    return TG_OK;
}

static tg_status apply(tgh_case *item, const setting *entry, size_t choice) {
    const char *value = entry->values;
    range within = range_in(value);
    for (; choice >= within.count; within = range_in(value)) {
        choice -= within.count;
        value += strlen(value) + 1;
    }
    char spelt[TGH_LINE_SIZE];
    if (within.start) {
        tgi_format(spelt, sizeof spelt, "%.*s%lld%s", (int)(within.start - value), value,
                   (long long)within.first + (long long)choice, within.end);
        value = spelt;
    }
    int operand = tgh_find_operand(item->op, entry->key);
    tg_status status = !entry->field ? set_key(item, entry->key, value)
                       : operand < 0 ? unknown_key(item->op)
                                     : set_field(item, operand, entry->field, value);
    if (status == TG_OK)
        return TG_OK;
    return tg_fail(status, "%s: %s%s%s: %s", item->op->name, entry->key, entry->field ? "." : "",
                   entry->field ? entry->field : "", tg_last_error());
}

/* An extent that only absent operands use may be left out. */
static tg_status require_dims(tgh_case *item) {
    for (int i = 0; i < TGH_OPERANDS; i++) {
        if (!item->operand[i].present)
            continue;
        const tg_operand_spec *spec = tgh_spec(item->op, i);
        const tg_pattern *pattern = tgh_case_pattern(item, i);
        uint32_t dims = 0;
        for (int axis = 0; axis < pattern->rank; axis++)
            dims |= tg_extent_dims(item->op, pattern->axis[axis]);
        for (size_t dim = 0; dim < TG_MAX_DIMS; dim++)
            if (dims >> dim & 1 && item->dim[dim] == UNSET)
                return tg_fail(TG_ERR_ARGUMENT, "%s: give %s=..., since %s is %s", item->op->name,
                               tg_dim_name(item->op, dim), spec->name, pattern->text);
    }
    for (int dim = 0; dim < TG_MAX_DIMS; dim++)
        if (item->dim[dim] == UNSET)
            item->dim[dim] = 0;
    return TG_OK;
}

/* Makes the case number `index` of the line. The last setting varies fastest. */
static tg_status combine(const tg_op *op, const setting *settings, int count, size_t index, tgh_case *item) {
    *item = (tgh_case){.op = op, .dtype = tgh_first_type(op->inputs[0].types)};
    for (int dim = 0; dim < TG_MAX_DIMS; dim++)
        item->dim[dim] = UNSET;
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_operand_spec *spec = tgh_spec(op, i);
        item->operand[i].present = spec && !spec->optional;
        item->operand[i].is_in_place = spec && spec->in_place_only;
        if (item->operand[i].is_in_place)
            item->operand[i].overwrites = tgh_find_operand(op, spec->in_place);
    }
    size_t choice[MAX_SETTINGS];
    for (int i = count - 1; i >= 0; i--) {
        choice[i] = index % settings[i].count;
        index /= settings[i].count;
        int operand = tgh_find_operand(op, settings[i].key);
        if (settings[i].field && operand >= 0)
            item->operand[operand].present = true;
    }
    /* An operand's own fields override the plain keys, wherever they stand. */
    for (int fields = 0; fields < 2; fields++)
        for (int i = 0; i < count; i++)
            if ((settings[i].field != NULL) == fields)
                TG_TRY(apply(item, &settings[i], choice[i]));
    TG_TRY(require_dims(item));
    tg_bound_problem bound;
    return tgh_bind(item, &bound);
}

static tg_status split(char *word, setting *entry) {
    char *equals = strchr(word, '=');
    if (!equals || equals == word)
        return bad_value(word, "KEY=VALUE");
    *equals = '\0';
    char *dot = strchr(word, '.');
    if (dot)
        *dot = '\0';
    *entry = (setting){.key = word, .field = dot ? dot + 1 : NULL, .values = equals + 1};
    for (char *rest = equals + 1; rest;)
        entry->count += range_in(strsep(&rest, ",")).count;
    return TG_OK;
}

static bool same_key(const setting *a, const setting *b) {
    return !strcmp(a->key, b->key) && !strcmp(a->field ? a->field : "", b->field ? b->field : "");
}

static tg_status expand(const tg_op *op, char *words, tgh_cases *cases) {
    setting settings[MAX_SETTINGS];
    int count = 0;
    size_t combinations = 1;
    for (char *rest, *word = strtok_r(words, SPACES, &rest); word; word = strtok_r(NULL, SPACES, &rest)) {
        if (count == MAX_SETTINGS)
            return tg_fail(TG_ERR_ARGUMENT, "%s: more than %d keys", op->name, MAX_SETTINGS);
        setting entry = {.key = word, .count = 1};
        TG_TRY(split(word, &entry));
        for (int i = 0; i < count; i++)
            if (same_key(&settings[i], &entry))
                return tg_fail(TG_ERR_ARGUMENT, "%s: %s is given twice", op->name, word);
        settings[count++] = entry;
        combinations *= entry.count;
        if (combinations > MAX_CASES)
            return tg_fail(TG_ERR_ARGUMENT, "%s: the lists make more than %d problems", op->name, MAX_CASES);
    }
    for (size_t i = 0; i < combinations; i++) {
        tgh_case item;
        TG_TRY(combine(op, settings, count, i, &item));
        TG_TRY(tgh_cases_add(cases, &item));
    }
    return TG_OK;
}

static tg_status parse_settings(const tg_op *op, const char *text, tgh_cases *cases) {
    char words[TGH_LINE_SIZE];
    if (snprintf(words, sizeof words, "%s", text) >= TGH_LINE_SIZE)
        return tg_fail(TG_ERR_ARGUMENT, "%s: a problem line has at most %d characters, not %zu", op->name,
                       TGH_LINE_SIZE - 1, strlen(text));
    size_t before = cases->count;
    tg_status status = expand(op, words, cases);
    if (status != TG_OK)
        cases->count = before;
    return status;
}

tg_status tgh_parse(const char *line, tgh_cases *cases) {
    line += strspn(line, SPACES);
    size_t length = strcspn(line, SPACES);
    if (length == 0)
        return tg_fail(TG_ERR_ARGUMENT, "a problem line begins with an op's name, but this one is empty");
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)(length < sizeof name ? length : sizeof name - 1), line);
    const tg_op *op;
    TG_TRY(tg_op_find(name, &op));
    return parse_settings(op, line + length, cases);
}

tg_status tgh_parse_lines(const tg_op *op, const char *const *lines, tgh_cases *cases) {
    for (; lines && *lines; lines++) {
        tg_status status = parse_settings(op, *lines, cases);
        if (status != TG_OK)
            return tg_fail(status, "%s (in \"%s\")", tg_last_error(), *lines);
    }
    return TG_OK;
}

tg_status tgh_in_every_type(const tgh_cases *given, tgh_cases *cases) {
    for (size_t i = 0; i < given->count; i++) {
        tgh_case item = given->at[i];
        uint32_t types = item.names_dtype ? TG_TYPE(item.dtype) : item.op->inputs[0].types;
        for (; types; types &= types - 1) {
            item.dtype = tgh_first_type(types);
            if (tgh_traits_of(&item).is_valid)
                TG_TRY(tgh_cases_add(cases, &item));
        }
    }
    return TG_OK;
}

tg_status tgh_listed_cases(const tg_op *op, tgh_cases *cases) {
    tgh_cases listed = {0};
    tg_status status = tgh_parse_lines(op, op->cases, &listed);
    if (status == TG_OK)
        status = tgh_in_every_type(&listed, cases);
    tgh_cases_free(&listed);
    return status;
}
