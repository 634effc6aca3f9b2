/* The keys that a JSON object may have. Any other could change the output, so it is refused by name. */
#ifndef LLM_KEYS_H
#define LLM_KEYS_H

#include "json.h"

/* The rules are words between single spaces. `key` admits any value, and `key=JSON` that value. A key may
 * have several rules, and * in it stands for any text. A member that is null counts as absent. */
bool check_keys(const cJSON *object, const char *rules);

#endif
