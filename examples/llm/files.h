/* Mapped files, and JSON that may have any structure. */
#ifndef LLM_FILES_H
#define LLM_FILES_H

#include "support.h"

#include <cJSON.h>

bool file_exists(const char *folder, const char *name);
bool map_file(const char *folder, const char *name, span *contents);
void unmap_file(span contents);

/* Each gives an object, which the caller deletes. */
cJSON *parse_json(span text);
cJSON *read_json(const char *folder, const char *name);

/* NULL if the member is absent or null, or `object` is no object. Of two with one key the last counts, as in
 * Python, where cJSON would take the first. */
const cJSON *member(const cJSON *object, const char *key);
/* "" unless it is a string. */
const char *string_member(const cJSON *object, const char *key);
bool member_is(const cJSON *object, const char *key, const char *text);
bool member_is_true(const cJSON *object, const char *key);
/* -1 unless it is a whole number from 0 to `most`, which is at most 2^53. */
int64_t whole_number(const cJSON *item, int64_t most);

#endif
