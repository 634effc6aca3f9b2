#include "cli.h"

#include "base/system/disk.h"
#include "base/text.h"
#include "harness/cases/schema.h"
#include <cJSON.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

enum { JSON_FORMAT_VERSION = 1 };

static const char *const attr_type_names[] = {
    [TG_ATTR_BOOL] = "bool", [TG_ATTR_INT] = "int", [TG_ATTR_FLOAT] = "float", [TG_ATTR_STR] = "str"};

static const char *or_empty(const char *text) { return text ? text : ""; }

static tgh_word default_of(const tg_attr_spec *attr) {
    tgh_word word = tgh_word_at(attr->choices, 0);
    if (attr->optional)
        return (tgh_word){"none"};
    if (attr->type == TG_ATTR_BOOL)
        tgi_write(TGI_END_OF(word.text), "%s", attr->fallback.i ? "true" : "false");
    else if (attr->type == TG_ATTR_INT)
        tgi_write(TGI_END_OF(word.text), "%" PRId64, attr->fallback.i);
    else if (attr->type == TG_ATTR_FLOAT)
        tgi_write(TGI_END_OF(word.text), "%g", attr->fallback.f);
    return word;
}

/* ---- Text ---- */

static void print_signature(FILE *to, const tg_op *op) {
    fprintf(to, "%s(", op->name);
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_operand_spec *spec = tgh_spec(op, i);
        if (spec)
            fprintf(to, "%s%s%s%s",
                    i == 0                  ? ""
                    : i == TGH_FIRST_OUTPUT ? ") -> "
                                            : ", ",
                    spec->name, spec->shape, spec->optional ? "?" : "");
    }
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        fprintf(to, "%s%s=%s", i ? ", " : "; ", op->attrs[i].name,
                op->attrs[i].required ? "..." : default_of(&op->attrs[i]).text);
}

static void print_backends(FILE *to, const tg_op *op) {
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(op, i)); i++)
        fprintf(to, "%s%s%s", i ? ", " : "", impl->backend, impl->priority ? "" : " (by name)");
}

static void print_text(FILE *to, const tg_op *op) {
    print_signature(to, op);
    fprintf(to, "\n    %s\n    backends: ", or_empty(op->doc));
    print_backends(to, op);
    fputc('\n', to);
}

/* ---- Markdown ---- */

static void print_escaped(FILE *to, const char *text, const char *end) {
    for (; text < end; text++)
        fprintf(to, "%s%c", strchr("*|<[`\\", *text) ? "\\" : "", *text);
}

static void print_prose(FILE *to, const char *text) {
    text = or_empty(text);
    print_escaped(to, text, text + strlen(text));
}

static void print_first_sentence(FILE *to, const char *text) {
    text = or_empty(text);
    const char *stop = strstr(text, ". ");
    print_escaped(to, text, stop ? stop + 1 : text + strlen(text));
}

static void print_limit(FILE *to, const tg_attr_spec *attr, double limit) {
    int exponent;
    if (attr->type == TG_ATTR_INT && frexp(limit, &exponent) == 0.5 && exponent > 16)
        fprintf(to, "2^%d", exponent - 1);
    else
        fprintf(to, attr->type == TG_ATTR_INT ? "%.0f" : "%g", limit);
}

/* Whether the operand is bf16 where the one that it is like has 8 bits. */
static bool widens(const tg_op *op, const tg_operand_spec *spec) {
    for (uint32_t types = tgh_spec(op, tgh_find_operand(op, spec->like))->types; types; types &= types - 1)
        if (spec->types && tg_type_like(tgh_first_type(types), spec->types) != tgh_first_type(types))
            return true;
    return false;
}

static void print_operand_row(FILE *to, const tg_op *op, const tg_operand_spec *spec, bool is_input) {
    fprintf(to, "| `%s` | `%s` | ", spec->name, spec->shape);
    if (spec->like)
        fprintf(to, "as `%s`%s%s", spec->like, widens(op, spec) ? " (bf16 if that has 8 bits)" : "",
                spec->types ? ", or " : "");
    for (uint32_t types = spec->types; types; types &= types - 1)
        fprintf(to, "%s%s", types == spec->types ? "" : ", ", tg_dtype_name(tgh_first_type(types)));
    fprintf(to, " | %s%s%s", spec->optional ? "optional " : "", is_input ? "input" : "output",
            spec->broadcast ? "; broadcasts" : "");
    if (spec->exact_axes)
        fprintf(to, ", except in its last %d axes", (int)spec->exact_axes);
    if (spec->when_given.input)
        fprintf(to, "; `%s` with `%s`", spec->when_given.shape, spec->when_given.input);
    if (spec->transposed_by)
        fprintf(to, "; transposed if `%s`", spec->transposed_by);
    for (int i = 0; i < tgh_word_count(spec->in_place); i++)
        fprintf(to, "%s `%s`",
                i                     ? " or"
                : spec->in_place_only ? "; must be"
                                      : "; may overwrite",
                tgh_word_at(spec->in_place, i).text);
    fprintf(to, " |\n");
}

static void print_attr_row(FILE *to, const tg_attr_spec *attr) {
    fprintf(to, "| `%s` | %s", attr->name, attr_type_names[attr->type]);
    for (int i = 0; i < tgh_word_count(attr->choices); i++)
        fprintf(to, "%s `%s`", i ? "," : ":", tgh_word_at(attr->choices, i).text);
    if (attr->min < attr->max) {
        fputs(", ", to);
        print_limit(to, attr, attr->min);
        fputs(" to ", to);
        print_limit(to, attr, attr->max);
    }
    fprintf(to, " | %s | ", attr->required ? "required" : default_of(attr).text);
    print_prose(to, attr->doc);
    fprintf(to, "%s |\n", attr->runtime ? " May change between the runs of a plan." : "");
}

static void print_page(FILE *to, const tg_op *op) {
    fprintf(to, "<!-- Made by `tilegym ops --markdown`. -->\n# %s\n\n", op->name);
    print_prose(to, op->doc);
    fprintf(to, "\n\n| operand | shape | type | role |\n| --- | --- | --- | --- |\n");
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i))
            print_operand_row(to, op, tgh_spec(op, i), i < TGH_FIRST_OUTPUT);
    if (op->attrs[0].name)
        fprintf(to, "\n| attribute | type | default | meaning |\n| --- | --- | --- | --- |\n");
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        print_attr_row(to, &op->attrs[i]);
    if (op->backward)
        fprintf(to, "\n[Backward](../pytorch.md#gradients-for-your-own-op): `%s`.\n", op->backward);
    fprintf(to, "\nBackends: ");
    print_backends(to, op);
    fprintf(to, ".%s\n", op->nondeterministic ? " Bits may differ from run to run." : "");
}

static void print_index(FILE *to) {
    fprintf(to, "<!-- Made by `tilegym ops --markdown`. -->\n# Ops\n\n| op | computes |\n| --- | --- |\n");
    const tg_op *op;
    for (size_t i = 0; (op = tg_op_at(i)); i++) {
        fprintf(to, "| [%s](%s.md) | ", op->name, op->name);
        print_first_sentence(to, op->doc);
        fprintf(to, " |\n");
    }
}

/* NULL stands for the index. */
static int write_page(const char *folder, const tg_op *op) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.md", folder, op ? op->name : "README");
    FILE *to = fopen(path, "wb");
    if (to && op)
        print_page(to, op);
    else if (to)
        print_index(to);
    return to && fclose(to) == 0 ? CLI_OK
                                 : cli_fail(CLI_FAILED, "cannot write %s: %s", path, strerror(errno));
}

static int write_pages(const char *folder, const tg_op *only) {
    if (!tgi_make_folder(folder) && errno != EEXIST)
        return cli_fail(CLI_FAILED, "cannot make %s: %s", folder, strerror(errno));
    int status = write_page(folder, only);
    for (size_t i = 0; !only && status == CLI_OK && tg_op_at(i); i++)
        status = write_page(folder, tg_op_at(i));
    return status;
}

/* ---- JSON ---- */

static cJSON *add_entry(cJSON *list, const char *name) {
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "name", name);
    cJSON_AddItemToArray(list, entry);
    return entry;
}

static void add_words(cJSON *entry, const char *key, const char *words) {
    cJSON *list = cJSON_AddArrayToObject(entry, key);
    for (int i = 0; i < tgh_word_count(words); i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(tgh_word_at(words, i).text));
}

static void add_text_or_null(cJSON *entry, const char *key, const char *text) {
    cJSON_AddItemToObject(entry, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_operand(cJSON *list, const tg_operand_spec *spec) {
    cJSON *entry = add_entry(list, spec->name);
    cJSON_AddStringToObject(entry, "shape", spec->shape);
    cJSON *names = cJSON_AddArrayToObject(entry, "types");
    for (uint32_t types = spec->types; types; types &= types - 1)
        cJSON_AddItemToArray(names, cJSON_CreateString(tg_dtype_name(tgh_first_type(types))));
    add_text_or_null(entry, "like", spec->like);
    cJSON_AddBoolToObject(entry, "optional", spec->optional);
    cJSON_AddBoolToObject(entry, "broadcast", spec->broadcast);
    if (spec->exact_axes)
        cJSON_AddNumberToObject(entry, "exact_axes", (double)spec->exact_axes);
    add_text_or_null(entry, "transposed_by", spec->transposed_by);
    if (spec->when_given.input) {
        cJSON *other = cJSON_AddObjectToObject(entry, "when_given");
        cJSON_AddStringToObject(other, "input", spec->when_given.input);
        cJSON_AddStringToObject(other, "shape", spec->when_given.shape);
    }
    add_words(entry, "in_place", spec->in_place);
}

static void add_attr(cJSON *list, const tg_attr_spec *attr) {
    cJSON *entry = add_entry(list, attr->name);
    cJSON_AddStringToObject(entry, "type", attr_type_names[attr->type]);
    if (attr->required || attr->optional)
        cJSON_AddNullToObject(entry, "default");
    else if (attr->type == TG_ATTR_STR)
        cJSON_AddStringToObject(entry, "default", default_of(attr).text);
    else if (attr->type == TG_ATTR_FLOAT)
        cJSON_AddNumberToObject(entry, "default", attr->fallback.f);
    else
        cJSON_AddRawToObject(entry, "default", default_of(attr).text);
    add_words(entry, "choices", attr->choices);
    cJSON_AddBoolToObject(entry, "required", attr->required);
    cJSON_AddBoolToObject(entry, "runtime", attr->runtime);
    cJSON_AddStringToObject(entry, "doc", or_empty(attr->doc));
}

static void add_op(cJSON *list, const tg_op *op) {
    cJSON *entry = add_entry(list, op->name);
    cJSON_AddStringToObject(entry, "doc", or_empty(op->doc));
    cJSON *inputs = cJSON_AddArrayToObject(entry, "inputs"),
          *outputs = cJSON_AddArrayToObject(entry, "outputs");
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i))
            add_operand(i < TGH_FIRST_OUTPUT ? inputs : outputs, tgh_spec(op, i));
    cJSON *attrs = cJSON_AddArrayToObject(entry, "attrs"),
          *backends = cJSON_AddArrayToObject(entry, "backends");
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        add_attr(attrs, &op->attrs[i]);
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(op, i)); i++)
        cJSON_AddNumberToObject(add_entry(backends, impl->backend), "priority", impl->priority);
}

static int print_json(const tg_op *only) {
    cJSON *root = cJSON_CreateObject();
    cJSON_AddStringToObject(root, "format", "tilegym-ops");
    cJSON_AddNumberToObject(root, "version", JSON_FORMAT_VERSION);
    cJSON *list = cJSON_AddArrayToObject(root, "ops");
    const tg_op *op;
    for (size_t i = 0; (op = tg_op_at(i)); i++)
        if (!only || op == only)
            add_op(list, op);
    char *text = cJSON_Print(root);
    cJSON_Delete(root);
    if (!text)
        return cli_fail(CLI_FAILED, "out of memory");
    puts(text);
    cJSON_free(text);
    return CLI_OK;
}

static int run(int argc, char **argv) {
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"markdown", no_argument, NULL, 'm'}, {0}};
    bool json = false, markdown = false;
    const char *folder = NULL;
    for (int option; (option = getopt_long(argc, argv, "o:", options, NULL)) != -1;) {
        if (option == '?')
            return CLI_BAD_USAGE;
        json |= option == 'j';
        markdown |= option == 'm';
        folder = option == 'o' ? optarg : folder;
    }
    if ((json && markdown) || (folder && !markdown) || argc - optind > 1)
        return cli_fail(CLI_BAD_USAGE, "give one op at most and one format; -o goes with --markdown");
    const tg_op *only = NULL, *op;
    if (optind < argc && tg_op_find(argv[optind], &only) != TG_OK)
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
    if (json)
        return print_json(only);
    if (folder)
        return write_pages(folder, only);
    for (size_t i = 0; (op = tg_op_at(i)); i++)
        if (!only || op == only)
            (markdown ? print_page : print_text)(stdout, op);
    return CLI_OK;
}

const cli_command cli_ops = {
    .name = "ops",
    .arguments = "[OP] [--json | --markdown [-o DIR]]",
    .summary = "List the ops, with their operands, attributes and backends.",
    .options = "  --json      the schemas, for programs\n"
               "  --markdown  reference pages\n"
               "  -o DIR      write each page to DIR/OP.md, and an index to DIR/README.md\n",
    .run = run,
};
