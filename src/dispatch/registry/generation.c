#include "dispatch/registry/generation.h"

#include "base/error.h"
#include "dispatch/parts.h"
#include "dispatch/schema/parse.h"

#include <stdlib.h>

static const tg_impl builtin_backends[] = {
    {.backend = "hopper", .toolchain = TG_TOOLCHAIN_NVRTC, .priority = TG_PRIORITY_HOPPER},
    {.backend = "cuda", .toolchain = TG_TOOLCHAIN_NVRTC, .priority = TG_PRIORITY_TILE},
    {.backend = "cpu", .toolchain = TG_TOOLCHAIN_HOST, .priority = TG_PRIORITY_TILE},
    {.backend = "reference", .toolchain = TG_TOOLCHAIN_HOST, .priority = TG_PRIORITY_REFERENCE},
    {.backend = "cutile", .toolchain = TG_TOOLCHAIN_TILE_IR},
    {.backend = "cublas", .toolchain = TG_TOOLCHAIN_NVRTC},
};

static const tgi_registered_op *no_ops[1];
const tgi_generation tgi_empty_generation = {.index = no_ops};

const char *tgi_generation_backend_name(const tgi_generation *generation, size_t index) {
    if (index < TGI_COUNT(builtin_backends))
        return builtin_backends[index].backend;
    index -= TGI_COUNT(builtin_backends);
    return index < generation->backend_count ? generation->backends[index].impl.backend : NULL;
}

tg_status tgi_generation_unknown_op(const tgi_generation *generation, const char *name, tg_status status) {
    tgi_nearest nearest = {.wanted = tgi_word_of(name)};
    for (size_t i = 0; i < generation->op_count; i++)
        tgi_nearest_offer(&nearest, tgi_word_of(generation->ops[i].schema->op->name));
    return TGI_FAIL(status, "unknown op \"%s\"%s", name, tgi_nearest_hint(&nearest).text);
}

/* ---- Ops ---- */

static int compare_ops(const void *first, const void *second) {
    const tgi_registered_op *a = first, *b = second;
    return strcmp(a->schema->op->name, b->schema->op->name);
}

static tg_status add_ops(tgi_generation *next, size_t new_count) {
    for (size_t i = 0; i < next->previous->op_count; i++)
        next->ops[next->op_count++] = next->previous->ops[i];
    for (size_t i = 0; i < new_count; i++) {
        TG_TRY(tgi_schema_parse(next->table->ops[i], &next->schemas[i]));
        next->ops[next->op_count++] = (tgi_registered_op){.schema = &next->schemas[i]};
    }
    qsort(next->ops, next->op_count, sizeof *next->ops, compare_ops);
    for (size_t i = 0; i < next->op_count; i++) {
        const char *name = next->ops[i].schema->op->name;
        size_t place = tgi_generation_probe(next, name);
        if (next->index[place])
            return TGI_FAIL(TG_ERR_PLUGIN, "op %s is already registered", name);
        next->index[place] = &next->ops[i];
    }
    return TG_OK;
}

/* ---- Backends ---- */

static tg_status check_impl(const tgi_generation *next, const tg_impl *impl) {
    if (!impl->op || !tgi_is_identifier(impl->backend))
        return TGI_FAIL(TG_ERR_PLUGIN, "backend \"%s\" of op \"%s\": both names must be identifiers",
                        impl->backend ? impl->backend : "", impl->op ? impl->op : "");
    if (!tgi_generation_find(next, impl->op)) {
        tgi_generation_unknown_op(next, impl->op, TG_ERR_PLUGIN);
        return TGI_FAIL(TG_ERR_PLUGIN, "backend %s is for an %s", impl->backend, tg_last_error());
    }
    const char *fault = NULL;
    if (!impl->plan)
        fault = "has no plan";
    else if ((unsigned)impl->toolchain > TG_TOOLCHAIN_TILE_IR)
        fault = "has an unknown toolchain";
    else if (!TGI_RESERVED_IS_ZERO(impl))
        fault = "has reserved fields that are not zero";
    return fault ? TGI_FAIL(TG_ERR_PLUGIN, "backend %s of op %s %s", impl->backend, impl->op, fault) : TG_OK;
}

static tg_impl with_defaults(tg_impl impl) {
    for (size_t i = 0; i < TGI_COUNT(builtin_backends); i++) {
        if (strcmp(impl.backend, builtin_backends[i].backend) == 0) {
            impl.toolchain = builtin_backends[i].toolchain;
            impl.priority = builtin_backends[i].priority;
        }
    }
    if (impl.toolchain == TG_TOOLCHAIN_DEFAULT)
        impl.toolchain = TG_TOOLCHAIN_NVRTC;
    return impl;
}

/* Inserts it among the op's, which are the last in `next->backends`. Of equals, the earlier stays first. */
static tg_status add_backend(tgi_generation *next, tgi_registered_op *op, tgi_backend backend) {
    for (size_t i = 0; i < op->backend_count; i++)
        if (strcmp(op->backends[i].impl.backend, backend.impl.backend) == 0)
            return TGI_FAIL(TG_ERR_PLUGIN, "backend %s of op %s is already registered", backend.impl.backend,
                            backend.impl.op);
    tgi_backend *place = &next->backends[next->backend_count++];
    for (; place > op->backends && place[-1].impl.priority < backend.impl.priority; place--)
        place[0] = place[-1];
    *place = backend;
    op->backend_count++;
    return TG_OK;
}

static tg_status add_backends(tgi_generation *next, tgi_registered_op *op) {
    const tg_table *table = next->table;
    const char *name = op->schema->op->name;
    tgi_registered_op before = *op;
    op->backends = &next->backends[next->backend_count];
    op->backend_count = 0;

    for (size_t i = 0; i < before.backend_count; i++)
        TG_TRY(add_backend(next, op, before.backends[i]));
    if (before.backend_count == 0) {
        tg_impl reference = {.op = name, .backend = "reference", .plan = tgi_parts.plan_reference};
        TG_TRY(add_backend(next, op, (tgi_backend){with_defaults(reference), table}));
    }
    for (const tg_impl *const *impl = table->impls; impl && *impl; impl++)
        if (strcmp((*impl)->op, name) == 0)
            TG_TRY(add_backend(next, op, (tgi_backend){with_defaults(**impl), table}));
    return TG_OK;
}

/* ---- Tables ---- */

static tg_status check_extras(const tgi_generation *next) {
    for (const tg_benchmark *const *each = next->table->benchmarks; each && *each; each++) {
        const char *name = (*each)->op ? (*each)->op : "";
        if (!tgi_generation_find(next, name)) {
            tgi_generation_unknown_op(next, name, TG_ERR_PLUGIN);
            return TGI_FAIL(TG_ERR_PLUGIN, "a benchmark is for an %s", tg_last_error());
        }
        if (!TGI_RESERVED_IS_ZERO(*each))
            return TGI_FAIL(TG_ERR_PLUGIN, "the benchmark of %s has reserved fields that are not zero", name);
    }
    for (const tg_source *const *each = next->table->sources; each && *each; each++)
        if (!(*each)->path || !(*each)->text)
            return TGI_FAIL(TG_ERR_PLUGIN, "source %td has no path or no text", each - next->table->sources);
    return TG_OK;
}

static tg_status build(tgi_generation *next) {
    const tg_table *table = next->table;
    size_t new_ops = 0, new_impls = 0;
    while (table->ops && table->ops[new_ops])
        new_ops++;
    while (table->impls && table->impls[new_impls])
        new_impls++;

    size_t op_count = next->previous->op_count + new_ops, places = 1;
    while (places <= 2 * op_count)
        places *= 2;
    next->index_mask = places - 1;
    next->index = (const tgi_registered_op **)calloc(places, sizeof(void *));
    /* One more of each, since calloc may give NULL for none. */
    next->schemas = calloc(new_ops + 1, sizeof *next->schemas);
    next->ops = calloc(op_count + 1, sizeof *next->ops);
    next->backends = calloc(next->previous->backend_count + new_ops + new_impls + 1, sizeof *next->backends);
    if (!next->index || !next->schemas || !next->ops || !next->backends)
        return TGI_OUT_OF_MEMORY();

    TG_TRY(add_ops(next, new_ops));
    for (size_t i = 0; i < new_impls; i++)
        TG_TRY(check_impl(next, table->impls[i]));
    for (size_t i = 0; i < next->op_count; i++)
        TG_TRY(add_backends(next, &next->ops[i]));
    return check_extras(next);
}

tg_status tgi_generation_extend(const tgi_generation *previous, const tg_table *table,
                                const tgi_generation **next) {
    if (table->abi_version != TG_ABI_VERSION)
        return TGI_FAIL(TG_ERR_PLUGIN, "it has ABI version %u, but this library has ABI version %d",
                        table->abi_version, TG_ABI_VERSION);
    if (!TGI_RESERVED_IS_ZERO(table))
        return TGI_FAIL(TG_ERR_PLUGIN, "its reserved fields are not zero");
    tgi_generation *built = malloc(sizeof *built);
    if (!built)
        return TGI_OUT_OF_MEMORY();
    *built = (tgi_generation){.previous = previous, .table = table, .table_count = previous->table_count + 1};
    tg_status status = build(built);
    if (status == TG_OK) {
        *next = built;
        return TG_OK;
    }
    free((void *)built->index);
    free(built->schemas);
    free(built->ops);
    free(built->backends);
    free(built);
    return status;
}
