/* tg_dispatch, and the plans that it keeps. Each thread has a cache of its own, so a hit takes no lock and
 * writes nothing that another thread reads. Loaded kernels are shared, so planning again is cheap. */
#include "dispatch/run/cache.h"

#include "base/error.h"
#include "base/thread.h"
#include "dispatch/ahead/guess.h"
#include "dispatch/plan/plan.h"
#include "dispatch/problem/bind.h"
#include "dispatch/run/match.h"
#include "dispatch/run/run.h"
#include "dispatch/schema/attrs.h"

#include <stdlib.h>

enum { BUCKET_BITS = 14 };

typedef struct entry {
    uint64_t hash;
    /* A later tg_register gives the op a new address, so plans of earlier generations miss, and age out. */
    const tgi_registered_op *op;
    tg_plan *plan;
    struct entry *next; /* in its bucket */
    uint64_t last_used;
} entry;

/* It is large, but takes memory only where it has been written. */
typedef struct plan_cache {
    uint64_t clock;
    int count;
    entry *buckets[1 << BUCKET_BITS];
    entry entries[TGI_CACHED_PLANS];
} plan_cache;

static _Thread_local plan_cache *thread_cache;

/* The cache holds a plan, and so does tg_dispatch while it runs it: a callback may dispatch, and so evict. */
static inline void let_go(tg_plan *plan) {
    if (plan && --plan->holders == 0)
        tg_plan_destroy(plan);
}

static void drop_cache(void) {
    plan_cache *cache = thread_cache;
    thread_cache = NULL;
    for (int i = 0; cache && i < cache->count; i++)
        let_go(cache->entries[i].plan);
    free(cache);
}

/* ---- The key ---- */

/* The tensor has not been checked yet. */
static inline uint64_t hash_tensor(const tg_tensor *tensor) {
    if (!tensor)
        return 0;
    uint64_t hash = (uint64_t)tensor->device << 32 ^ (uint64_t)tensor->dtype << 8 ^
                    (uint64_t)tgi_alignment_of((uintptr_t)tensor->data);
    for (int axis = 0; axis < tensor->rank && axis < TG_MAX_RANK; axis++)
        hash = tgi_hash(hash, tgi_hash(0, (uint64_t)tensor->shape[axis]) + (uint64_t)tensor->stride[axis]);
    return hash;
}

/* tgi_plan_matches decides; only alignment rests on the hash, and each run checks that it is enough. */
static inline uint64_t hash_call(const tgi_registered_op *op, const tg_call *call, const tg_value *attr) {
    const tgi_schema *schema = op->schema;
    const char *list = tgi_backend_list(call);
    uint64_t hash = tgi_hash_text((uintptr_t)op, list ? list : "");
    for (int i = 0; i < schema->input_count; i++)
        hash = tgi_hash(hash, hash_tensor(call->in[i]));
    for (int i = 0; i < schema->output_count; i++)
        hash = tgi_hash(hash, hash_tensor(call->out[i]));
    for (int i = 0; i < schema->attr_count; i++)
        if (!(schema->runtime_attrs >> i & 1))
            hash = tgi_hash(hash, (uint64_t)attr[i].i);
    return hash;
}

static inline entry **bucket_of(plan_cache *cache, uint64_t hash) {
    return &cache->buckets[hash >> (64 - BUCKET_BITS)];
}

/* ---- A miss ---- */

/* Once the cache is full, the older of two at random. If the very oldest went, a loop over one plan too many
 * would miss every time. */
static entry *choose_place(plan_cache *cache) {
    if (cache->count < TGI_CACHED_PLANS)
        return &cache->entries[cache->count++];
    uint64_t random = tgi_hash(tgi_hash(0, cache->clock), 0) >> 32;
    uint64_t index = random % TGI_CACHED_PLANS,
             apart = 1 + random / TGI_CACHED_PLANS % (TGI_CACHED_PLANS - 1);
    entry *first = &cache->entries[index], *second = &cache->entries[(index + apart) % TGI_CACHED_PLANS];
    return first->last_used < second->last_used ? first : second;
}

static void insert(plan_cache *cache, const tgi_registered_op *op, uint64_t hash, tg_plan *plan) {
    entry *place = choose_place(cache);
    tg_plan *evicted = place->plan;
    if (evicted) {
        entry **link = bucket_of(cache, place->hash);
        while (*link != place)
            link = &(*link)->next;
        *link = place->next;
    }
    entry **bucket = bucket_of(cache, hash);
    *place = (entry){.hash = hash, .op = op, .plan = plan, .next = *bucket, .last_used = ++cache->clock};
    *bucket = place;
    plan->holders = 1;
    let_go(evicted);
}

static __attribute__((noinline)) tg_status plan_and_keep(const tgi_registered_op *op, const tg_call *call,
                                                         uint64_t hash, bool is_real, tg_plan **plan) {
    static _Thread_local tgi_cleanup cleanup = {.run = drop_cache};
    if (!thread_cache) {
        thread_cache = calloc(1, sizeof *thread_cache);
        if (!thread_cache)
            return TGI_OUT_OF_MEMORY();
        tgi_at_thread_exit(&cleanup);
    }
    if (is_real)
        tgi_look_ahead(op, call);
    TG_TRY(tgi_plan_make(
        &(tgi_plan_request){.op = op, .call = call, .has_real_data = is_real, .is_quiet = !is_real}, plan));
    insert(thread_cache, op, hash, *plan);
    return TG_OK;
}

/* ---- Entry points ---- */

static inline tg_status find_plan(const char *name, const tg_call *call, tg_value *attr, bool is_real,
                                  tg_plan **plan) {
    const tgi_registered_op *op = NULL;
    TG_TRY(tgi_open_call(name, call, &op));
    TG_TRY(tgi_blame(name, tgi_resolve_attrs(op->schema, call->attrs, attr)));
    uint64_t hash = hash_call(op, call, attr);
    plan_cache *cache = thread_cache;
    for (entry *each = cache ? *bucket_of(cache, hash) : NULL; each; each = each->next) {
        if (each->hash == hash && each->op == op && tgi_plan_matches(each->plan, call, attr)) {
            each->last_used = ++cache->clock;
            *plan = each->plan;
            return TG_OK;
        }
    }
    return plan_and_keep(op, call, hash, is_real, plan);
}

tg_status tg_dispatch(const char *op, const tg_call *call) {
    tg_value attr[TG_MAX_ATTRS];
    tg_plan *plan = NULL;
    TG_TRY(find_plan(op, call, attr, true, &plan));
    plan->holders++;
    tg_status status = tgi_plan_execute(plan, call, attr, true);
    let_go(plan);
    return tgi_blame(op, status);
}

static tg_status look_up(const char *op, const tg_call *call, bool is_real, const tg_plan **plan) {
    tg_value attr[TG_MAX_ATTRS];
    tg_plan *found = NULL;
    tg_status status = find_plan(op, call, attr, is_real, &found);
    *plan = found;
    return status;
}

tg_status tg_plan_lookup(const char *op, const tg_call *call, const tg_plan **plan) {
    return plan ? look_up(op, call, true, plan) : TGI_FAIL(TG_ERR_ARGUMENT, "the place for the plan is NULL");
}

tg_status tgi_plan_beforehand(const char *op, const tg_call *call, const tg_plan **plan) {
    return look_up(op, call, false, plan);
}
