#include "keys.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool equals(const cJSON *item, const char *json) {
    cJSON *value = cJSON_Parse(json);
    bool is_equal = cJSON_Compare(item, value, true);
    cJSON_Delete(value);
    return is_equal;
}

static bool check_member(const cJSON *item, const char *rules) {
    char *words = strcpy(allocate(strlen(rules) + 1, 1), rules), *rest = words;
    const char *supported = NULL;
    bool ok = false;
    while (rest && !ok) {
        char *value = strsep(&rest, " ");
        if (fnmatch(strsep(&value, "="), item->string, 0) != 0)
            continue;
        ok = !value || equals(item, value);
        supported = supported ? supported : value;
    }
    if (!ok && supported)
        fail("this value of %s is not supported; %s is", item->string, supported);
    else if (!ok)
        fail("the key %s is not supported; delete it only if the output does not depend on it", item->string);
    free(words);
    return ok;
}

bool check_keys(const cJSON *object, const char *rules) {
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if (!cJSON_IsNull(item) && !check_member(item, rules))
            return false;
    return true;
}
