#include "checkpoint.h"

#include "common/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char SINGLE[] = "model.safetensors", INDEX[] = "model.safetensors.index.json";

typedef struct shard {
    const char *name;
    span contents;
    safetensors parsed;
} shard;

struct checkpoint {
    cJSON *index; /* NULL for a single file */
    shard *shards;
    size_t count;
};

static const shard *find_shard(const checkpoint *files, const char *name) {
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->shards[i].name, name) == 0)
            return &files->shards[i];
    return NULL;
}

static bool open_shard(checkpoint *files, const char *folder, const char *name) {
    APPEND(files->shards, files->count, (shard){.name = name});
    shard *added = &files->shards[files->count - 1];
    return map_file(folder, name, &added->contents) &&
           (safetensors_parse(added->contents, &added->parsed) || fail_in(name));
}

static bool open_shards(checkpoint *files, const char *folder) {
    if (file_exists(folder, "adapter_config.json"))
        return fail("adapter_config.json is not supported; merge the adapter into the weights");
    if (file_exists(folder, SINGLE))
        return open_shard(files, folder, SINGLE);
    if (!file_exists(folder, INDEX))
        return fail("%s has neither %s nor %s", folder, SINGLE, INDEX);
    files->index = read_json(folder, INDEX, LARGE_JSON);
    if (!files->index)
        return false;
    const cJSON *map = member(files->index, "weight_map");
    if (!cJSON_IsObject(map))
        return fail("%s has no weight_map", INDEX);
    for (const cJSON *entry = map->child; entry; entry = entry->next) {
        const char *name = cJSON_GetStringValue(entry);
        if (!name || strchr(name, '/'))
            return fail("%s: the entry of %s names no file in the same folder", INDEX, entry->string);
        if (!find_shard(files, name) && !open_shard(files, folder, name))
            return false;
    }
    return true;
}

/* Like transformers, this looks in every shard, whatever the index says of the name. */
static const stored_tensor *find_tensor(const checkpoint *files, const char *name,
                                        const stored_tensor *other_than) {
    static const char prefix[] = "model.";
    char prefixed[MAX_NAME_SIZE];
    bool has_prefix = strncmp(name, prefix, strlen(prefix)) == 0;
    snprintf(prefixed, sizeof prefixed, "%s%s", has_prefix ? "" : prefix, name);
    for (size_t i = 0; i < 2 * files->count; i++) {
        const stored_tensor *found =
            safetensors_find(&files->shards[i / 2].parsed, prefixed + i % 2 * strlen(prefix));
        if (found && found != other_than)
            return found;
    }
    return NULL;
}

checkpoint *checkpoint_open(const char *folder) {
    checkpoint *files = allocate(1, sizeof *files);
    if (open_shards(files, folder))
        return files;
    checkpoint_close(files);
    return NULL;
}

bool checkpoint_has(const checkpoint *files, const char *name) {
    return find_tensor(files, name, NULL) != NULL;
}

const stored_tensor *checkpoint_find(const checkpoint *files, const char *name) {
    const stored_tensor *found = find_tensor(files, name, NULL);
    if (found && !find_tensor(files, name, found))
        return found;
    fail("%s has %s tensor %s", files->index ? INDEX : SINGLE, found ? "more than one" : "no", name);
    return NULL;
}

void checkpoint_close(checkpoint *files) {
    if (!files)
        return;
    for (size_t i = 0; i < files->count; i++) {
        safetensors_free(&files->shards[i].parsed);
        unmap_file(files->shards[i].contents);
    }
    cJSON_Delete(files->index);
    free(files->shards);
    free(files);
}
