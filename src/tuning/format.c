#include "tuning/format.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

#include <string.h>

#define FORMAT "tilegym tuning"
enum { VERSION = 1 };

/* ---- Reading ---- */

static tg_status copy_text(const tgi_field *field, char *text, size_t size) {
    const char *found = "";
    TG_TRY(tgi_field_text(field, &found));
    if (!tgi_format(text, size, "%s", found))
        return tgi_field_fail(field, "it is longer than %zu bytes", size - 1);
    return TG_OK;
}

static tg_status copy_member(const tgi_field *object, const char *name, char *text, size_t size) {
    tgi_field member = tgi_member(object, name);
    return copy_text(&member, text, size);
}

static tg_status read_entry(const tgi_field *object, tgi_tuned *entry) {
    tgi_tuning_key *key = &entry->key;
    TG_TRY(tgi_field_object(object, "gpu arch sm_count backend problem layout source configs"));
    TG_TRY(copy_member(object, "gpu", key->gpu, sizeof key->gpu));
    TG_TRY(tgi_member_integer(object, "arch", 0, INT32_MAX, &key->arch));
    TG_TRY(tgi_member_integer(object, "sm_count", 0, INT32_MAX, &key->sm_count));
    TG_TRY(copy_member(object, "backend", key->backend, sizeof key->backend));
    TG_TRY(copy_member(object, "problem", key->problem, sizeof key->problem));
    TG_TRY(copy_member(object, "layout", key->layout, sizeof key->layout));
    TG_TRY(copy_member(object, "source", key->source, sizeof key->source));
    tgi_field configs = tgi_member(object, "configs");
    TG_TRY(tgi_field_array(&configs, 1, TG_MAX_CHOICES, &entry->picks.count));
    for (int i = 0; i < entry->picks.count; i++) {
        tgi_field config = tgi_element(&configs, i);
        TG_TRY(copy_text(&config, entry->picks.at[i].name, sizeof entry->picks.at[i].name));
    }
    return TG_OK;
}

static tg_status read_document(const tgi_field *root, tgi_tuned_list *list) {
    const char *format = "";
    int32_t version = 0;
    TG_TRY(tgi_field_is(root, TGI_JSON_OBJECT));
    TG_TRY(tgi_member_text(root, "format", &format));
    if (strcmp(format, FORMAT) != 0)
        return TGI_FAIL(TG_ERR_IO, "format: expected \"" FORMAT "\", but it is \"%.64s\"", format);
    TG_TRY(tgi_member_integer(root, "version", 1, INT32_MAX, &version));
    if (version > VERSION)
        return TGI_FAIL(TG_ERR_IO, "it has version %d, from a newer tilegym; this one reads %d", version,
                        VERSION);
    TG_TRY(tgi_field_object(root, "format version entries"));
    tgi_field entries = tgi_member(root, "entries");
    TG_TRY(tgi_field_is(&entries, TGI_JSON_ARRAY));
    for (tgi_field each = {0}; (each.json = tgi_take_first(&entries));) {
        tgi_tuned entry = {0};
        tgi_format(each.name, sizeof each.name, "entries[%zu]", list->count);
        tg_status status = read_entry(&each, &entry);
        tgi_json_free(each.json);
        TG_TRY(status);
        TG_TRY(tgi_tuned_append(list, &entry));
    }
    return TG_OK;
}

tg_status tgi_tuning_parse(const char *text, size_t size, tgi_tuned_list *list) {
    *list = (tgi_tuned_list){0};
    if (size == 0) /* as mktemp leaves it */
        return TG_OK;
    if (memchr(text, '\0', size))
        return TGI_FAIL(TG_ERR_IO, "it holds a zero byte, as UTF-16 does; it must be UTF-8");
    tgi_json *root = NULL;
    tg_status status = tgi_json_parse(text, size, &root);
    if (status == TG_OK)
        status = read_document(&(tgi_field){.json = root}, list);
    tgi_json_free(root);
    if (status != TG_OK)
        tgi_tuned_free(list);
    return status == TG_OK ? TG_OK : TG_ERR_IO;
}

/* ---- Writing: an entry a line, so that files compare and merge well ---- */

static void print_text(FILE *to, const char *before, const char *text) {
    fprintf(to, "%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(to, *at < ' ' ? "\\u%04x" : *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    fputc('"', to);
}

static void print_entry(FILE *to, const tgi_tuned *entry) {
    const tgi_tuning_key *key = &entry->key;
    print_text(to, "  {\"problem\": ", key->problem);
    print_text(to, ", \"layout\": ", key->layout);
    print_text(to, ", \"backend\": ", key->backend);
    for (int i = 0; i < entry->picks.count; i++)
        print_text(to, i ? ", " : ", \"configs\": [", entry->picks.at[i].name);
    print_text(to, "], \"gpu\": ", key->gpu);
    fprintf(to, ", \"arch\": %d, \"sm_count\": %d", key->arch, key->sm_count);
    print_text(to, ", \"source\": ", key->source);
    fputc('}', to);
}

void tgi_tuning_print(FILE *to, const tgi_tuned_list *list) {
    fprintf(to, "{\"format\": \"" FORMAT "\", \"version\": %d, \"entries\": [\n", VERSION);
    for (size_t i = 0; i < list->count; i++) {
        print_entry(to, &list->at[i]);
        fputs(i + 1 < list->count ? ",\n" : "\n", to);
    }
    fputs("]}\n", to);
}
