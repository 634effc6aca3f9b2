#include "cli.h"

#include "harness/schema.h"
#include "harness/text.h"
#include <cJSON.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

enum { JSON_FORMAT_VERSION = 1 };

static const char *const attr_type_names[] = {[TG_ATTR_BOOL] = "bool", [TG_ATTR_INT] = "int", [TG_ATTR_FLOAT] = "float", [TG_ATTR_STR] = "str"};

static const char *or_empty(const char *text) { return text ? text : ""; }

static tgh_word default_of(const tg_attr_spec *attr) {
    tgh_word word = tgh_word_at(attr->choices, 0);
    if (attr->type == TG_ATTR_BOOL)
        tgh_append(TGH_TEXT(word.text), "%s", attr->fallback.i ? "true" : "false");
    else if (attr->type == TG_ATTR_INT)
        tgh_append(TGH_TEXT(word.text), "%" PRId64, attr->fallback.i);
    else if (attr->type == TG_ATTR_FLOAT)
        tgh_append(TGH_TEXT(word.text), "%g", attr->fallback.f);
    return word;
}

/* ---- Text ---- */

static void print_signature(const tg_op *op) {
    printf("%s(", op->name);
    for (int i = 0; i < TGH_OPERANDS; i++) {
        const tg_operand_spec *spec = tgh_spec(op, i);
        if (spec)
            printf("%s%s%s%s", i == 0 ? "" : i == TGH_FIRST_OUTPUT ? ") -> " : ", ", spec->name, spec->shape, spec->optional ? "?" : "");
    }
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        printf("%s%s=%s", i ? ", " : "; ", op->attrs[i].name, op->attrs[i].required ? "..." : default_of(&op->attrs[i]).text);
}

static void print_backends(const tg_op *op) {
    const tg_impl *impl;
    for (size_t i = 0; (impl = tg_impl_at(op, i)); i++)
        printf("%s%s%s", i ? ", " : "", impl->backend, impl->priority ? "" : " (by name)");
}

static void print_text(const tg_op *op) {
    print_signature(op);
    printf("\n    %s\n    backends: ", or_empty(op->doc));
    print_backends(op);
    putchar('\n');
}

/* ---- Markdown ---- */

static void print_prose(const char *text) {
    for (text = or_empty(text); *text; text++)
        printf("%s%c", strchr("*|<[`\\", *text) ? "\\" : "", *text);
}

static void print_operand_row(const tg_operand_spec *spec, bool is_input) {
    printf("| `%s` | `%s` | ", spec->name, spec->shape);
    if (spec->like)
        printf("as `%s`%s", spec->like, spec->types ? ", or " : "");
    for (uint32_t types = spec->types; types; types &= types - 1)
        printf("%s%s", types == spec->types ? "" : ", ", tg_dtype_name(tgh_first_type(types)));
    printf(" | %s%s%s", spec->optional ? "optional " : "", is_input ? "input" : "output", spec->broadcast ? "; broadcasts" : "");
    if (spec->transposed_by)
        printf("; transposed if `%s`", spec->transposed_by);
    for (int i = 0; i < tgh_word_count(spec->in_place); i++)
        printf("%s `%s`", i ? " or" : "; may overwrite", tgh_word_at(spec->in_place, i).text);
    puts(" |");
}

static void print_attr_row(const tg_attr_spec *attr) {
    printf("| `%s` | %s", attr->name, attr_type_names[attr->type]);
    for (int i = 0; i < tgh_word_count(attr->choices); i++)
        printf("%s `%s`", i ? "," : ":", tgh_word_at(attr->choices, i).text);
    if (attr->min < attr->max)
        printf(", %g to %g", attr->min, attr->max);
    printf(" | %s | ", attr->required ? "required" : default_of(attr).text);
    print_prose(attr->doc);
    puts(attr->runtime ? " May change between the runs of a plan. |" : " |");
}

static void print_page(const tg_op *op) {
    printf("<!-- Made by `tilegym ops %s --markdown`. -->\n# %s\n\n", op->name, op->name);
    print_prose(op->doc);
    puts("\n\n| operand | shape | type | role |\n| --- | --- | --- | --- |");
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i))
            print_operand_row(tgh_spec(op, i), i < TGH_FIRST_OUTPUT);
    if (op->attrs[0].name)
        puts("\n| attribute | type | default | meaning |\n| --- | --- | --- | --- |");
    for (int i = 0; i < TG_MAX_ATTRS && op->attrs[i].name; i++)
        print_attr_row(&op->attrs[i]);
    fputs("\nBackends: ", stdout);
    print_backends(op);
    puts(op->nondeterministic ? ". Bits may differ from run to run." : ".");
}

static void print_index(void) {
    puts("<!-- Made by `tilegym ops --markdown`. -->\n# Ops\n\n| op | computes |\n| --- | --- |");
    const tg_op *op;
    for (size_t i = 0; (op = tg_op_at(i)); i++) {
        printf("| [%s](%s.md) | ", op->name, op->name);
        print_prose(op->doc);
        puts(" |");
    }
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
    add_text_or_null(entry, "transposed_by", spec->transposed_by);
    add_words(entry, "in_place", spec->in_place);
}

static void add_attr(cJSON *list, const tg_attr_spec *attr) {
    cJSON *entry = add_entry(list, attr->name);
    cJSON_AddStringToObject(entry, "type", attr_type_names[attr->type]);
    if (attr->required || attr->type == TG_ATTR_STR)
        add_text_or_null(entry, "default", attr->required ? NULL : default_of(attr).text);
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
    cJSON *inputs = cJSON_AddArrayToObject(entry, "inputs"), *outputs = cJSON_AddArrayToObject(entry, "outputs");
    for (int i = 0; i < TGH_OPERANDS; i++)
        if (tgh_spec(op, i))
            add_operand(i < TGH_FIRST_OUTPUT ? inputs : outputs, tgh_spec(op, i));
    cJSON *attrs = cJSON_AddArrayToObject(entry, "attrs"), *backends = cJSON_AddArrayToObject(entry, "backends");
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
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {"markdown", no_argument, NULL, 'm'}, {0}};
    int format = 0;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1; format = option)
        if (option == '?' || (format && option != format))
            return CLI_BAD_USAGE;
    const tg_op *only = NULL, *op;
    if (argc - optind > 1)
        return cli_fail(CLI_BAD_USAGE, "expected one op at most, got \"%s\" too", argv[optind + 1]);
    if (optind < argc && tg_op_find(argv[optind], &only) != TG_OK)
        return cli_fail(CLI_BAD_USAGE, "%s", tg_last_error());
    if (format == 'j')
        return print_json(only);
    if (only)
        (format ? print_page : print_text)(only);
    else if (format)
        print_index();
    else
        for (size_t i = 0; (op = tg_op_at(i)); i++)
            print_text(op);
    return CLI_OK;
}

const cli_command cli_ops = {
    .name = "ops",
    .arguments = "[OP] [--json | --markdown]",
    .summary = "List the ops, with their operands, attributes and backends.",
    .options = "  --json      the schemas, for programs\n"
               "  --markdown  an op's reference page, or the index of those pages\n",
    .run = run,
};
