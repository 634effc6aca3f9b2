#include "base/json.h"

#include "base/error.h"
#include "base/files.h"
#include "base/loader.h"
#include "base/text.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* cJSON keeps its last error in a global */
static tgi_json *(*parse)(const char *text, size_t size, const char **end, int whole);
static void (*release)(tgi_json *root);

static tg_status load_cjson(void) {
    if (parse)
        return TG_OK;
    void *library = dlopen("libcjson.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return TGI_FAIL(TG_ERR_PLUGIN, "reading it needs cJSON (Debian: libcjson1): %s", dlerror());
    TGI_TRY(tgi_library_symbol(library, "cJSON_Delete", (void *)&release));
    return tgi_library_symbol(library, "cJSON_ParseWithLengthOpts", (void *)&parse);
}

tg_status tgi_json_parse(const char *text, size_t size, tgi_json **root) {
    const char *end = text;
    pthread_mutex_lock(&lock);
    tg_status status = load_cjson();
    *root = status == TG_OK ? parse(text, size + 1, &end, true) : NULL;
    pthread_mutex_unlock(&lock);
    if (status != TG_OK || *root)
        return status;
    int line = 1;
    for (const char *at = text; at < end; at++)
        line += *at == '\n';
    return TGI_FAIL(TG_ERR_PLUGIN, "it is not valid JSON, at line %d", line);
}

void tgi_json_free(tgi_json *root) {
    if (root)
        release(root);
}

static const tgi_json *first_child(const tgi_field *field) { return field->json ? field->json->child : NULL; }

tgi_field tgi_member(const tgi_field *object, const char *key) {
    tgi_field member = {.json = first_child(object)};
    while (member.json && !(member.json->key && strcmp(member.json->key, key) == 0))
        member.json = member.json->next;
    tgi_format(member.name, sizeof member.name, "%s%s%s", object->name, *object->name ? "." : "", key);
    return member;
}

tgi_field tgi_element(const tgi_field *array, int index) {
    tgi_field element = {.json = first_child(array)};
    for (int i = 0; element.json && i < index; i++)
        element.json = element.json->next;
    tgi_format(element.name, sizeof element.name, "%s[%d]", array->name, index);
    return element;
}

int tgi_field_length(const tgi_field *field) {
    int length = 0;
    for (const tgi_json *child = first_child(field); child; child = child->next)
        length++;
    return length;
}

tg_status tgi_field_fail(const tgi_field *field, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tgi_set_error(format, arguments);
    va_end(arguments);
    return TGI_FAIL(TG_ERR_PLUGIN, "%s: %s", *field->name ? field->name : "the top level", tg_last_error());
}

static const char *type_name(int type) {
    return type & TGI_JSON_BOOL     ? "true or false"
           : type & TGI_JSON_NUMBER ? "a number"
           : type & TGI_JSON_STRING ? "a string"
           : type & TGI_JSON_ARRAY  ? "an array"
           : type & TGI_JSON_OBJECT ? "an object"
                                    : "null";
}

tg_status tgi_field_is(const tgi_field *field, tgi_json_type type) {
    if (field->json && field->json->type & (int)type)
        return TG_OK;
    tgi_field_fail(field, "expected %s, but it is %s", type_name(type),
                   field->json ? type_name(field->json->type) : "missing");
    return TG_ERR_PLUGIN;
}

tg_status tgi_field_object(const tgi_field *field, const char *keys) {
    TGI_TRY(tgi_field_is(field, TGI_JSON_OBJECT));
    for (const tgi_json *child = field->json->child; child; child = child->next) {
        tgi_field member = tgi_member(field, child->key);
        if (member.json != child)
            return tgi_field_fail(&member, "it is given twice");
        bool is_known = false;
        const char *cursor = keys;
        for (tgi_word key; !is_known && tgi_next_word(&cursor, &key);)
            is_known = tgi_word_is(key, child->key);
        if (!is_known)
            return tgi_field_fail(&member, "unknown field; those known here are: %s", keys);
    }
    return TG_OK;
}

tg_status tgi_field_array(const tgi_field *field, int least, int most, int *length) {
    TGI_TRY(tgi_field_is(field, TGI_JSON_ARRAY));
    int found = tgi_field_length(field);
    if (found < least || found > most)
        return tgi_field_fail(field, "expected %d to %d elements, but it has %d", least, most, found);
    *length = found;
    return TG_OK;
}

tg_status tgi_member_text(const tgi_field *object, const char *key, const char **text) {
    tgi_field member = tgi_member(object, key);
    TGI_TRY(tgi_field_is(&member, TGI_JSON_STRING));
    *text = member.json->text;
    return TG_OK;
}

tg_status tgi_member_integer(const tgi_field *object, const char *key, int32_t least, int32_t most,
                             int32_t *value) {
    tgi_field member = tgi_member(object, key);
    TGI_TRY(tgi_field_is(&member, TGI_JSON_NUMBER));
    double number = member.json->number;
    if (!(number >= least && number <= most && number == floor(number)))
        return tgi_field_fail(&member, "expected an integer from %d to %d, but it is %g", least, most,
                              number);
    *value = (int32_t)number;
    return TG_OK;
}
