#include "files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ||
           fail("the path of %s is too long", name);
}

bool file_exists(const char *folder, const char *name) {
    char path[PATH_MAX];
    return join(path, folder, name) && access(path, F_OK) == 0;
}

static bool map_open_file(int file, const char *path, span *contents) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return fail("%s is not a plain file", path);
    if (status.st_size == 0)
        return fail("%s is empty", path);
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return fail("cannot map %s: %s", path, strerror(errno));
    *contents = (span){data, (size_t)status.st_size};
    return true;
}

bool map_file(const char *folder, const char *name, span *contents) {
    *contents = (span){0};
    char path[PATH_MAX];
    if (!join(path, folder, name))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fail("cannot open %s: %s", path, strerror(errno));
    bool ok = map_open_file(file, path, contents);
    close(file);
    static const char lfs[] = "version https://git-lfs";
    if (ok && contents->size >= strlen(lfs) && memcmp(contents->at, lfs, strlen(lfs)) == 0) {
        unmap_file(*contents);
        *contents = (span){0};
        return fail("%s is only a Git LFS pointer; run: git lfs pull", path);
    }
    return ok;
}

void unmap_file(span contents) {
    if (contents.at)
        munmap((void *)contents.at, contents.size);
}

static size_t line_of(span text, const char *place) {
    size_t line = 1;
    for (const char *at = text.at; at < place; at++)
        line += *at == '\n';
    return line;
}

cJSON *parse_json(span text) {
    const char *rest = text.at, *end = text.at + text.size;
    cJSON *json = cJSON_ParseWithLengthOpts(text.at, text.size, &rest, false);
    while (json && rest < end && isspace((unsigned char)*rest))
        rest++;
    if (cJSON_IsObject(json) && rest == end)
        return json;
    if (json && rest == end)
        fail("expected a JSON object");
    else
        fail("invalid JSON on line %zu, at byte %td of %zu", line_of(text, rest), rest - text.at, text.size);
    cJSON_Delete(json);
    return NULL;
}

cJSON *read_json(const char *folder, const char *name) {
    span text;
    if (!map_file(folder, name, &text))
        return NULL;
    cJSON *json = parse_json(text);
    unmap_file(text);
    if (!json)
        fail("%s: %s", name, failure());
    return json;
}

const cJSON *member(const cJSON *object, const char *key) {
    const cJSON *last = NULL;
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if (strcmp(item->string, key) == 0)
            last = item;
    return cJSON_IsNull(last) ? NULL : last;
}

const char *string_member(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(member(object, key));
    return text ? text : "";
}

bool member_is(const cJSON *object, const char *key, const char *text) {
    return strcmp(string_member(object, key), text) == 0;
}

bool member_is_true(const cJSON *object, const char *key) { return cJSON_IsTrue(member(object, key)); }

int64_t whole_number(const cJSON *item, int64_t most) {
    double value = cJSON_GetNumberValue(item);
    return value >= 0 && value <= (double)most && value == (double)(int64_t)value ? (int64_t)value : -1;
}
