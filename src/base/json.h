/* Typed access to JSON, by cJSON. That is loaded on demand and reached only through its functions, so the
 * library builds without it, and only those who read manifests or tuning files need it. */
#ifndef TILEGYM_BASE_JSON_H
#define TILEGYM_BASE_JSON_H

#include <tilegym/op.h>

typedef enum tgi_json_type {
    TGI_JSON_BOOL,
    TGI_JSON_NUMBER,
    TGI_JSON_STRING,
    TGI_JSON_ARRAY,
    TGI_JSON_OBJECT,
    TGI_JSON_NULL,
} tgi_json_type;

typedef struct cJSON tgi_json;

/* A value, and its name for messages: "kernels[0].grid[1]". */
typedef struct tgi_field {
    tgi_json *json; /* NULL if it is absent */
    char name[128];
} tgi_field;

/* `text` has a zero after its `size` bytes. */
tg_status tgi_json_parse(const char *text, size_t size, tgi_json **root);
void tgi_json_free(tgi_json *root);

tgi_field tgi_member(const tgi_field *object, const char *key);
tgi_field tgi_element(const tgi_field *array, int index);
int tgi_field_length(const tgi_field *field);
/* Takes the first element out of an array, for the caller to free; NULL if it is empty. tgi_element walks
 * from the start, so a long array is read this way. */
tgi_json *tgi_take_first(const tgi_field *array);

/* Each of these fails with TG_ERR_PLUGIN and the field's name. */
tg_status tgi_field_fail(const tgi_field *field, const char *format, ...) TG_PRINTF(2, 3);
tg_status tgi_field_is(const tgi_field *field, tgi_json_type type);
tg_status tgi_field_text(const tgi_field *field, const char **text);
tg_status tgi_field_bool(const tgi_field *field, bool *value);
/* `keys`, between spaces, are those that it may have, each once. */
tg_status tgi_field_object(const tgi_field *field, const char *keys);
tg_status tgi_field_array(const tgi_field *field, int least, int most, int *length);

/* These take a member of an object. */
tg_status tgi_member_text(const tgi_field *object, const char *key, const char **text);
tg_status tgi_member_integer(const tgi_field *object, const char *key, int32_t least, int32_t most,
                             int32_t *value);

#endif
