#include "backends/jit/jit.h"

#include "backends/jit/cache.h"
#include "backends/jit/host_compiler.h"
#include "backends/jit/nvrtc.h"
#include "backends/jit/tile_ir.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* ---- Threads that want one kernel take turns, so all but the first find it in the cache ---- */

typedef struct claim {
    const char *key;
    struct claim *next;
} claim;

static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t claim_released = PTHREAD_COND_INITIALIZER;
static claim *claims;

/* The link to this key's claim, or else the list's end. */
static claim **find_claim(const char *key) {
    claim **link = &claims;
    while (*link && strcmp((*link)->key, key) != 0)
        link = &(*link)->next;
    return link;
}

/* The threads that held them are not in the child. */
static void drop_claims(void) {
    claims = NULL;
    pthread_mutex_init(&claims_lock, NULL);
    pthread_cond_init(&claim_released, NULL);
}

static void watch_for_forks(void) { tgi_at_fork(NULL, NULL, drop_claims); }

static void acquire(claim *mine) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&claims_lock);
    while (*find_claim(mine->key))
        pthread_cond_wait(&claim_released, &claims_lock);
    *find_claim(mine->key) = mine;
    pthread_mutex_unlock(&claims_lock);
}

static void release(const claim *mine) {
    pthread_mutex_lock(&claims_lock);
    *find_claim(mine->key) = mine->next;
    pthread_cond_broadcast(&claim_released);
    pthread_mutex_unlock(&claims_lock);
}

/* ---- Building ---- */

static tg_status compile(const tgi_unit *unit, tgi_compiled *compiled) {
    tg_toolchain toolchain = unit->request->toolchain;
    tg_status status = toolchain == TG_TOOLCHAIN_HOST      ? tgi_compile_for_host(unit, compiled)
                       : toolchain == TG_TOOLCHAIN_TILE_IR ? tgi_compile_tile_ir(unit, compiled)
                                                           : tgi_compile_cuda(unit, compiled);
    if (status == TG_ERR_UNSUPPORTED)
        return tg_fail(status, "%s is not in the cache, and %s", unit->request->label, tg_last_error());
    if (status == TG_OK && !tgi_is_called_off()) /* else a better second try may have been cut short */
        tgi_cache_store(unit, compiled);
    return status;
}

/* The stale one is slow but right, so it stays if there is no other. */
static void rebuild(const tgi_unit *unit, tgi_compiled *stale) {
    tgi_compiled fresh = {0};
    if (compile(unit, &fresh) != TG_OK) {
        tgi_warn_once("keeping a slow kernel from %s: %s", stale->compiler, tg_last_error());
        free(fresh.cubin.image);
        return;
    }
    tgi_warn_once("the cache has slow kernels from %s; each is rebuilt with %s when it is needed",
                  stale->compiler, fresh.compiler);
    free(stale->cubin.image);
    *stale = fresh;
}

static tg_status load_or_compile(const tgi_unit *unit, tgi_compiled *compiled) {
    if (!tgi_cache_load(unit, compiled))
        return compile(unit, compiled);
    compiled->report.was_cached = true;
    if (tgi_is_stale(compiled))
        rebuild(unit, compiled);
    return TG_OK;
}

tg_status tgi_jit_key(const tgi_jit_request *request, tg_kernel_report *report) {
    tgi_unit unit;
    tg_status status = tgi_unit_gather(request, &unit);
    memcpy(report->key, unit.key, sizeof report->key);
    return status;
}

tg_status tgi_jit_build(const tgi_jit_request *request, tgi_cubin *cubin, tg_kernel_report *report) {
    double start = tgi_seconds();
    *cubin = (tgi_cubin){0};
    tgi_unit unit;
    tg_status status = tgi_unit_gather(request, &unit);
    if (status != TG_OK)
        return status;

    tgi_compiled compiled = {0};
    claim mine = {.key = unit.key};
    acquire(&mine);
    status = load_or_compile(&unit, &compiled);
    release(&mine);
    if (status != TG_OK) {
        free(compiled.cubin.image);
        return status;
    }

    tgi_warn_if_serialised(request, &compiled);
    *cubin = compiled.cubin;
    *report = compiled.report;
    memcpy(report->key, unit.key, sizeof report->key);
    report->seconds = tgi_seconds() - start;
    tgi_log("%s %s for sm_%d in %.1f ms (%s, %d registers, %d bytes spilled, key %.12s)",
            report->was_cached ? "loaded" : "compiled", request->label, request->arch, 1e3 * report->seconds,
            compiled.compiler, report->registers, report->spill_bytes, report->key);
    return TG_OK;
}
