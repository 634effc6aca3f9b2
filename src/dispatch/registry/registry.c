#include "dispatch/registry/registry.h"

#include "base/error.h"
#include "base/files.h"
#include "dispatch/parts.h"
#include "dispatch/registry/plugin.h"
#include "dispatch/schema/extent.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Recursive, because start() holds it while plugins call tg_register. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Atomic(const tgi_generation *) latest = &tgi_empty_generation;
static atomic_bool ready;

/* Set before `ready`, and constant after. */
static const char *environment_backends;
static tg_status start_status;
static const char *start_error;

static tg_status add_table(const tg_table *table) {
    const tgi_generation *current = latest, *next = NULL;
    for (const tgi_generation *each = current; each; each = each->previous)
        if (each->table == table)
            return TG_OK;
    tg_status status = tgi_generation_extend(current, table, &next);
    if (status != TG_OK)
        return TGI_FAIL(status, "table \"%s\" is refused: %s", table->name ? table->name : "",
                        tg_last_error());
    latest = next;
    return TG_OK;
}

/* Stops at the first that is refused. */
static tg_status load_env_plugins(void) {
    const char *list = tgi_setting("TILEGYM_PLUGINS");
    if (!list)
        return TG_OK;
    char *paths = strdup(list), *rest = paths;
    if (!paths)
        return TGI_FAIL(TG_ERR_OUT_OF_MEMORY, "no memory to read TILEGYM_PLUGINS");
    tg_status status = TG_OK;
    for (const char *path; status == TG_OK && (path = strsep(&rest, TGI_LIST_SEPARATOR));)
        if (*path)
            status = tg_load_plugin(path);
    free(paths);
    return status == TG_OK ? TG_OK : TGI_FAIL(status, "TILEGYM_PLUGINS: %s", tg_last_error());
}

static tg_status load_defaults(void) {
    const char *backends = tgi_setting("TILEGYM_BACKEND");
    if (backends) {
        environment_backends = strdup(backends);
        if (!environment_backends)
            return TGI_OUT_OF_MEMORY();
    }
    TG_TRY(add_table(tgi_parts.builtins));
    return load_env_plugins();
}

/* Other threads wait here until the plugins are in; the one that loads them passes through. */
static __attribute__((cold)) void start(void) {
    static bool begun;
    pthread_mutex_lock(&lock);
    if (!begun) {
        begun = true;
        start_status = load_defaults();
        if (start_status != TG_OK)
            start_error = strdup(tg_last_error());
        ready = true;
    }
    pthread_mutex_unlock(&lock);
}

static const tgi_generation *registry(void) {
    if (!ready)
        start();
    return latest;
}

tg_status tg_register(const tg_table *table) {
    if (!table)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_register: the table is NULL");
    registry();
    pthread_mutex_lock(&lock);
    tg_status status = add_table(table);
    pthread_mutex_unlock(&lock);
    return status;
}

tg_status tg_load_plugin(const char *path) {
    if (!path || !*path)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_load_plugin needs a path, and got %s", path ? "\"\"" : "NULL");
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, ".json") == 0)
        return tgi_parts.load_manifest(path);
    return tgi_load_shared_library(path, tg_register);
}

tg_status tg_registry_status(void) {
    registry();
    if (start_status == TG_OK)
        return TG_OK;
    return start_error ? TGI_FAIL(start_status, "%s", start_error) : TGI_OUT_OF_MEMORY();
}

/* ---- Look-ups ---- */

tg_status tgi_find_op(const char *name, const tgi_registered_op **op) {
    const tgi_generation *generation = registry();
    if (start_status != TG_OK)
        return tg_registry_status();
    if (!name)
        return TGI_FAIL(TG_ERR_ARGUMENT, "the op's name is NULL");
    *op = tgi_generation_find(generation, name);
    return *op ? TG_OK : tgi_generation_unknown_op(generation, name, TG_ERR_NOT_FOUND);
}

tg_status tg_op_find(const char *name, const tg_op **op) {
    const tgi_registered_op *found = NULL;
    tg_status status = tgi_find_op(name, &found);
    if (op)
        *op = found ? found->schema->op : NULL;
    return status;
}

static const tgi_registered_op *registered(const tg_op *op) {
    const tgi_registered_op *found = op && op->name ? tgi_generation_find(registry(), op->name) : NULL;
    return found && found->schema->op == op ? found : NULL;
}

const tgi_schema *tgi_schema_of(const tg_op *op) {
    const tgi_registered_op *found = registered(op);
    return found ? found->schema : NULL;
}

const tg_table *tg_table_at(size_t index) {
    const tgi_generation *generation = registry();
    if (index >= generation->table_count)
        return NULL;
    while (generation->table_count > index + 1)
        generation = generation->previous;
    return generation->table;
}

const tg_op *tg_op_at(size_t index) {
    const tgi_generation *generation = registry();
    return index < generation->op_count ? generation->ops[index].schema->op : NULL;
}

const tg_impl *tg_impl_at(const tg_op *op, size_t index) {
    const tgi_registered_op *found = registered(op);
    return found && index < found->backend_count ? &found->backends[index].impl : NULL;
}

const char *tg_dim_name(const tg_op *op, size_t index) {
    const tgi_schema *schema = tgi_schema_of(op);
    return schema && index < (size_t)schema->dim_count ? schema->dim_names[index] : NULL;
}

const tg_pattern *tg_operand_pattern(const tg_op *op, const tg_operand_spec *operand) {
    return tg_operand_pattern_given(op, operand, 0);
}

const tg_pattern *tg_operand_pattern_given(const tg_op *op, const tg_operand_spec *operand, uint32_t inputs) {
    const tgi_schema *schema = tgi_schema_of(op);
    for (int slot = 0; schema && operand && slot < TGI_OPERAND_SLOTS; slot++)
        if (schema->operands[slot].spec == operand)
            return tgi_pattern_given(&schema->operands[slot], inputs);
    return NULL;
}

uint32_t tg_extent_dims(const tg_op *op, tg_extent extent) {
    const tgi_schema *schema = tgi_schema_of(op);
    return schema ? tgi_extent_dims(schema, extent) : 0;
}

int64_t tg_extent_value(const tg_problem *problem, tg_extent extent) {
    const tgi_schema *schema = tgi_schema_of(problem->op);
    return schema ? tgi_extent_value(schema, problem, extent) : -1;
}

/* ---- Backend lists ---- */

const char *tgi_backend_list(const tg_call *call) {
    return call->backend && *call->backend ? call->backend : environment_backends;
}

static tg_status check_backend_name(const tgi_generation *generation, tgi_word name) {
    const char *known = NULL;
    for (size_t i = 0; (known = tgi_generation_backend_name(generation, i)); i++)
        if (tgi_word_is(name, known))
            return TG_OK;
    tgi_nearest nearest = {.wanted = name};
    for (size_t i = 0; (known = tgi_generation_backend_name(generation, i)); i++)
        tgi_nearest_offer(&nearest, tgi_word_of(known));
    return TGI_FAIL(TG_ERR_NOT_FOUND, "unknown backend \"%.*s\"%s", name.length, name.start,
                    tgi_nearest_hint(&nearest).text);
}

static tg_status check_backend_names(const char *list) {
    const char *cursor = list;
    int count = 0;
    for (tgi_word name; tgi_next_word(&cursor, &name); count++)
        TG_TRY(check_backend_name(registry(), name));
    return count > 0 ? TG_OK : TGI_FAIL(TG_ERR_ARGUMENT, "the backend list \"%s\" names no backend", list);
}

tg_status tg_backend_list_check(const char *list) {
    TG_TRY(tg_registry_status());
    if (!list || !*list)
        return TG_OK;
    tg_status status = check_backend_names(list);
    return list == environment_backends ? tgi_blame("TILEGYM_BACKEND", status) : status;
}
