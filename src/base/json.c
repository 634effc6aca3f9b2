#include "base/json.h"

#include "base/cjson.h"
#include "base/error.h"
#include "base/libraries/loader.h"
#include "base/system/libraries.h"
#include "base/text.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { MOST_VALUES = 4000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* cJSON keeps its last error in a global */

static struct {
#define DECLARE(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    TGI_CJSON_FUNCTIONS(DECLARE)
} cjson;

static tg_status load_cjson(void) {
    static bool is_loaded;
    if (is_loaded)
        return TG_OK;
    void *library = tgi_open_library(TGI_CJSON_FILE);
    if (!library)
        return TGI_FAIL(TG_ERR_PLUGIN, "reading it needs cJSON (Debian: libcjson1): %s",
                        tgi_library_failure(TGI_CJSON_FILE, NULL));
#define FIND(result, name, parameters)                                                                       \
    TG_TRY(tgi_library_symbol(library, "cJSON_" #name, (void *)&cjson.name));
    TGI_CJSON_FUNCTIONS(FIND)
    is_loaded = true;
    return TG_OK;
}

/* A parsed value takes some 100 bytes however short its text, so a file's size alone does not bound them. */
static bool has_too_many_values(const char *text, size_t size) {
    size_t values = 0;
    bool in_string = false;
    for (size_t i = 0; i < size && values <= MOST_VALUES; i++) {
        if (text[i] == '"')
            in_string = !in_string;
        else if (in_string)
            i += text[i] == '\\';
        else
            values += text[i] == ',' || text[i] == '[' || text[i] == '{';
    }
    return values > MOST_VALUES;
}

tg_status tgi_json_parse(const char *text, size_t size, tgi_json **root) {
    *root = NULL;
    if (has_too_many_values(text, size))
        return TGI_FAIL(TG_ERR_PLUGIN, "it is over the limit of %d values", MOST_VALUES);
    const char *end = text;
    pthread_mutex_lock(&lock);
    tg_status status = load_cjson();
    *root = status == TG_OK ? cjson.ParseWithLengthOpts(text, size + 1, &end, true) : NULL;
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
        cjson.Delete(root);
}

tgi_field tgi_member(const tgi_field *object, const char *key) {
    tgi_field member = {.json = cjson.GetObjectItemCaseSensitive(object->json, key)};
    tgi_format(member.name, sizeof member.name, "%s%s%s", object->name, *object->name ? "." : "", key);
    return member;
}

tgi_field tgi_element(const tgi_field *array, int index) {
    tgi_field element = {.json = cjson.GetArrayItem(array->json, index)};
    tgi_format(element.name, sizeof element.name, "%s[%d]", array->name, index);
    return element;
}

int tgi_field_length(const tgi_field *field) { return cjson.GetArraySize(field->json); }

tgi_json *tgi_take_first(const tgi_field *array) { return cjson.DetachItemFromArray(array->json, 0); }

tg_status tgi_field_fail(const tgi_field *field, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tgi_set_error(format, arguments);
    va_end(arguments);
    return TGI_FAIL(TG_ERR_PLUGIN, "%s: %s", *field->name ? field->name : "the top level", tg_last_error());
}

static tgi_json_type type_of(const tgi_json *json) {
    return cjson.IsBool(json)     ? TGI_JSON_BOOL
           : cjson.IsNumber(json) ? TGI_JSON_NUMBER
           : cjson.IsString(json) ? TGI_JSON_STRING
           : cjson.IsArray(json)  ? TGI_JSON_ARRAY
           : cjson.IsObject(json) ? TGI_JSON_OBJECT
                                  : TGI_JSON_NULL;
}

tg_status tgi_field_is(const tgi_field *field, tgi_json_type type) {
    static const char *const names[] = {
        [TGI_JSON_BOOL] = "true or false", [TGI_JSON_NUMBER] = "a number",  [TGI_JSON_STRING] = "a string",
        [TGI_JSON_ARRAY] = "an array",     [TGI_JSON_OBJECT] = "an object", [TGI_JSON_NULL] = "null",
    };
    if (field->json && type_of(field->json) == type)
        return TG_OK;
    tgi_field_fail(field, "expected %s, but it is %s", names[type],
                   field->json ? names[type_of(field->json)] : "missing");
    return TG_ERR_PLUGIN;
}

tg_status tgi_field_text(const tgi_field *field, const char **text) {
    TG_TRY(tgi_field_is(field, TGI_JSON_STRING));
    *text = cjson.GetStringValue(field->json);
    return TG_OK;
}

tg_status tgi_field_bool(const tgi_field *field, bool *value) {
    TG_TRY(tgi_field_is(field, TGI_JSON_BOOL));
    *value = cjson.IsTrue(field->json);
    return TG_OK;
}

static bool has_known_key(const tgi_field *object, const tgi_json *member, const char *keys) {
    for (tgi_word word; tgi_next_word(&keys, &word);) {
        tgi_phrase key;
        tgi_format(key.text, sizeof key.text, "%.*s", word.length, word.start);
        if (cjson.GetObjectItemCaseSensitive(object->json, key.text) == member)
            return true;
    }
    return false;
}

/* No function of cJSON gives a member's key, so this prints {"KEY":...}, and reads the key back as a string.
 */
static tgi_json *key_of(const tgi_json *member) {
    tgi_json *object = cjson.CreateObjectReference(member);
    char *printed = cjson.PrintUnformatted(object);
    pthread_mutex_lock(&lock);
    tgi_json *key = printed ? cjson.ParseWithLengthOpts(printed + 1, strlen(printed), NULL, false) : NULL;
    pthread_mutex_unlock(&lock);
    cjson.free(printed);
    cjson.Delete(object);
    return key;
}

static tg_status refuse_member(const tgi_field *object, const tgi_json *member, const char *keys) {
    tgi_json *key = key_of(member);
    if (!key)
        return TGI_OUT_OF_MEMORY();
    tgi_field first = tgi_member(object, cjson.GetStringValue(key));
    cjson.Delete(key);
    if (first.json != member)
        return tgi_field_fail(&first, "it is given twice");
    return tgi_field_fail(&first, "unknown field; those known here are: %s", keys);
}

tg_status tgi_field_object(const tgi_field *field, const char *keys) {
    TG_TRY(tgi_field_is(field, TGI_JSON_OBJECT));
    const tgi_json *member = NULL;
    for (int i = 0; (member = cjson.GetArrayItem(field->json, i)); i++)
        if (!has_known_key(field, member, keys))
            return refuse_member(field, member, keys);
    return TG_OK;
}

tg_status tgi_field_array(const tgi_field *field, int least, int most, int *length) {
    TG_TRY(tgi_field_is(field, TGI_JSON_ARRAY));
    int found = tgi_field_length(field);
    if (found < least || found > most)
        return tgi_field_fail(field, "expected %d to %d elements, but it has %d", least, most, found);
    *length = found;
    return TG_OK;
}

tg_status tgi_member_text(const tgi_field *object, const char *key, const char **text) {
    tgi_field member = tgi_member(object, key);
    return tgi_field_text(&member, text);
}

tg_status tgi_member_integer(const tgi_field *object, const char *key, int32_t least, int32_t most,
                             int32_t *value) {
    tgi_field member = tgi_member(object, key);
    TG_TRY(tgi_field_is(&member, TGI_JSON_NUMBER));
    double number = cjson.GetNumberValue(member.json);
    if (!(number >= least && number <= most && number == floor(number)))
        return tgi_field_fail(&member, "expected an integer from %d to %d, but it is %g", least, most,
                              number);
    *value = (int32_t)number;
    return TG_OK;
}
