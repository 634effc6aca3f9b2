/* Typed access to JSON, by cJSON. That is loaded on demand, so that only those who use manifests need it. */
#ifndef TILEGYM_BASE_JSON_H
#define TILEGYM_BASE_JSON_H

#include <tilegym/op.h>

typedef enum tgi_json_type {
    TGI_JSON_FALSE = 1,
    TGI_JSON_TRUE = 2,
    TGI_JSON_BOOL = TGI_JSON_FALSE | TGI_JSON_TRUE,
    TGI_JSON_NUMBER = 8,
    TGI_JSON_STRING = 16,
    TGI_JSON_ARRAY = 32,
    TGI_JSON_OBJECT = 64,
} tgi_json_type;

/* The node of libcjson.so.1. */
typedef struct tgi_json {
    struct tgi_json *next, *previous, *child;
    int type;
    char *text;
    int truncated_number;
    double number;
    char *key;
} tgi_json;

/* A value, and its name for messages: "kernels[0].grid[1]". */
typedef struct tgi_field {
    const tgi_json *json; /* NULL if it is absent */
    char name[128];
} tgi_field;

/* `text` has a zero after its `size` bytes. */
tg_status tgi_json_parse(const char *text, size_t size, tgi_json **root);
void tgi_json_free(tgi_json *root);

tgi_field tgi_member(const tgi_field *object, const char *key);
tgi_field tgi_element(const tgi_field *array, int index);
int tgi_field_length(const tgi_field *field);

/* Each of these fails with TG_ERR_PLUGIN and the field's name. */
tg_status tgi_field_fail(const tgi_field *field, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
tg_status tgi_field_is(const tgi_field *field, tgi_json_type type);
/* `keys`, between spaces, are those that it may have, each once. */
tg_status tgi_field_object(const tgi_field *field, const char *keys);
tg_status tgi_field_array(const tgi_field *field, int least, int most, int *length);

/* These take a member of an object. */
tg_status tgi_member_text(const tgi_field *object, const char *key, const char **text);
tg_status tgi_member_integer(const tgi_field *object, const char *key, int32_t least, int32_t most,
                             int32_t *value);

#endif
