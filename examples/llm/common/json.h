/* JSON that may have any structure. */
#ifndef LLM_JSON_H
#define LLM_JSON_H

#include "support.h"

#include <cJSON.h>

/* The most bytes of a tokenizer's file or a list of tensors, and of any other JSON. */
enum { LARGE_JSON = 64 << 20, SMALL_JSON = 4 << 20 };

/* Each gives an object, which the caller deletes. */
cJSON *parse_json(span text, size_t most_bytes);
cJSON *read_json(const char *folder, const char *name, size_t most_bytes);

/* Whether the key is there, even with the value null. */
bool has_key(const cJSON *object, const char *key);
/* NULL if the member is absent or null, or `object` is no object. Of two with one key the last counts, as in
 * Python, where cJSON would take the first. */
const cJSON *member(const cJSON *object, const char *key);
/* "" unless it is a string. */
const char *string_member(const cJSON *object, const char *key);
bool member_is(const cJSON *object, const char *key, const char *text);
bool member_is_true(const cJSON *object, const char *key);
/* -1 unless it is a whole number from 0 to `most`, which is at most 2^53. */
int64_t whole_number(const cJSON *item, int64_t most);

/* These keep *value if the member is absent or null. If that is out of range, the member is required. */
bool read_whole(const cJSON *object, const char *key, int64_t least, int64_t most, int64_t *value);
bool read_positive(const cJSON *object, const char *key, double *value);
bool read_flag(const cJSON *object, const char *key, bool *value);

#endif
