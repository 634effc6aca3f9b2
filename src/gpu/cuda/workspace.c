/* Workspaces for callers that bring none, and counters: one of each per stream, and under capture per graph
 * and stream.
 *
 * CUDA does not say when a stream is destroyed, so only a few streams keep their workspace on trust. One that
 * has lost it and comes back, or was warmed up, is a regular: those keep theirs while the budget lasts. */
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "gpu/cuda/counters.h"
#include "gpu/cuda/driver.h"
#include "gpu/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { TRUSTED_STREAMS = 16, KNOWN_STREAMS = 1024, BUDGET_DIVISOR = 8, MOST_DOUBLED_BYTES = 64 << 20 };
enum { BUCKET_BITS = 10 };

typedef struct owner {
    tg_device device;
    unsigned long long stream;  /* its id, which is never reused; under capture its handle */
    unsigned long long capture; /* the capture's id plus one, else 0 */
    bool wants_counters;
} owner;

struct tgi_workspace {
    tgi_workspace *next; /* in its bucket */
    owner owner;
    uint64_t last_used;
    bool is_regular, was_evicted;
    void *data; /* this and `bytes` change under `lock`, and only when no other thread has the loan */
    size_t bytes;
    unsigned turn;
    int borrowers; /* holding `in_use` or waiting for it */
    pthread_mutex_t in_use;
    atomic_bool abandoned; /* its graph is gone */
};

/* Never held during a call into CUDA, which may wait for the whole GPU. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tgi_workspace *buckets[1 << BUCKET_BITS];
static uint64_t loans;

/* CUDA calls this, and forbids CUDA calls in it; a later borrower frees the memory. */
static void graph_destroyed(void *workspace) { atomic_store(&((tgi_workspace *)workspace)->abandoned, true); }

static tg_status identify(tg_stream stream, owner *who, CUgraph *graph) {
    CUstreamCaptureStatus capturing;
    cuuint64_t id = 0;
    tg_status status =
        tgi_check_driver(tgi_cu.capture_info(stream, &capturing, &id, graph, NULL, NULL), "query the stream");
    if (status != TG_OK)
        return status;
    if (capturing == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return tg_fail(TG_ERR_RUNTIME, "the stream's graph capture has already failed");
    if (capturing == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        who->stream = (uintptr_t)stream;
        who->capture = id + 1;
        return TG_OK;
    }
    cudaError_t error = cudaStreamGetId(stream, &who->stream);
    if (error != cudaErrorNotSupported)
        return tgi_check_runtime(error, "query the stream");
    cudaGetLastError(); /* ZLUDA's streams have no ids */
    who->stream = stream == cudaStreamPerThread ? (uintptr_t)pthread_self() : (uintptr_t)stream;
    return TG_OK;
}

/* ---- Making room ---- */

/* The workspaces, or the counters, of one device. Each link is to one that nobody has on loan, or NULL. */
typedef struct census {
    int streams, holders, trusted;
    size_t bytes;
    tgi_workspace **abandoned, **oldest, **oldest_holder, **oldest_trusted;
} census;

static void keep_older(tgi_workspace ***oldest, tgi_workspace **link) {
    if ((*link)->borrowers == 0 && (!*oldest || (*link)->last_used < (**oldest)->last_used))
        *oldest = link;
}

static void count(census *all, tgi_workspace **link) {
    const tgi_workspace *it = *link;
    if (it->abandoned)
        keep_older(&all->abandoned, link);
    if (it->owner.capture)
        return;
    all->streams++;
    keep_older(&all->oldest, link);
    if (!it->data || it->owner.wants_counters)
        return;
    all->holders++;
    all->bytes += it->bytes;
    keep_older(&all->oldest_holder, link);
    all->trusted += !it->is_regular;
    if (!it->is_regular)
        keep_older(&all->oldest_trusted, link);
}

static census take_census(const owner *like) {
    census all = {0};
    for (int bucket = 0; bucket < 1 << BUCKET_BITS; bucket++)
        for (tgi_workspace **link = &buckets[bucket]; *link; link = &(*link)->next)
            if ((*link)->owner.device == like->device &&
                (*link)->owner.wants_counters == like->wants_counters)
                count(&all, link);
    return all;
}

static void *take_memory(tgi_workspace *workspace) {
    void *data = workspace->data;
    workspace->data = NULL;
    workspace->bytes = 0;
    return data;
}

static void *forget(tgi_workspace **link) {
    tgi_workspace *workspace = *link;
    void *data = workspace->data;
    *link = workspace->next;
    pthread_mutex_destroy(&workspace->in_use);
    free(workspace);
    return data;
}

/* What the others may keep beside a new one. The bytes count only once there are so many holders. */
typedef struct allowance {
    int holders;
    size_t bytes;
} allowance;

/* Frees one that is in the way; false if none is. */
static bool evict_one(const tgi_workspace *newcomer, allowance allowed) {
    pthread_mutex_lock(&lock);
    census all = take_census(&newcomer->owner);
    tgi_workspace **gone = all.abandoned ? all.abandoned : all.streams > KNOWN_STREAMS ? all.oldest : NULL;
    tgi_workspace **loser = NULL;
    if (all.trusted + (!newcomer->is_regular && !newcomer->owner.capture) > TRUSTED_STREAMS)
        loser = all.oldest_trusted;
    if (!loser && all.holders >= allowed.holders && all.bytes > allowed.bytes)
        loser = all.oldest_holder;
    void *data = NULL;
    if (gone) {
        data = forget(gone);
    } else if (loser) {
        (*loser)->was_evicted = true;
        data = take_memory(*loser);
    }
    pthread_mutex_unlock(&lock);
    if (data)
        tgi_gpu_free(data); /* waits for the work that uses it */
    return gone || loser;
}

static tg_status allocate(const tgi_workspace *workspace, size_t bytes, void **data) {
    size_t available = 0, total = 0;
    enum cudaStreamCaptureMode mode = tgi_capture_relax();
    if (!workspace->owner.capture && !workspace->owner.wants_counters)
        (void)tgi_gpu_memory(&available, &total);
    tgi_capture_restore(mode);
    size_t budget = total ? total / BUDGET_DIVISOR : SIZE_MAX;
    while (evict_one(workspace, (allowance){TRUSTED_STREAMS, budget > bytes ? budget - bytes : 0}))
        ;
    tg_status status = tgi_gpu_alloc(bytes, data);
    while (status == TG_ERR_OUT_OF_MEMORY && bytes <= total && evict_one(workspace, (allowance){0}))
        status = tgi_gpu_alloc(bytes, data);
    return status;
}

/* ---- Lending ---- */

static tg_status tie_to_graph(tgi_workspace *workspace, cudaGraph_t graph) {
    cudaUserObject_t object;
    cudaError_t error =
        cudaUserObjectCreate(&object, workspace, graph_destroyed, 1, cudaUserObjectNoDestructorSync);
    if (error != cudaSuccess) {
        graph_destroyed(workspace);
    } else if ((error = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove)) !=
               cudaSuccess) {
        cudaUserObjectRelease(object, 1);
    }
    return tgi_check_runtime(error, "attach a workspace to the graph");
}

/* With room to spare, so that slowly growing calls seldom allocate. */
static size_t rounded_up(const tgi_workspace *workspace, size_t bytes) {
    if (workspace->owner.capture || workspace->owner.wants_counters)
        return bytes;
    size_t doubled = workspace->bytes < MOST_DOUBLED_BYTES ? 2 * workspace->bytes : 0;
    return bytes + bytes / 8 > doubled ? bytes + bytes / 8 : doubled;
}

/* This thread has the loan. */
static __attribute__((noinline)) tg_status grow(tgi_workspace *workspace, tg_stream stream, CUgraph graph,
                                                size_t bytes) {
    double start = tgi_seconds();
    bytes = rounded_up(workspace, bytes);
    pthread_mutex_lock(&lock);
    void *smaller = take_memory(workspace), *data = NULL;
    pthread_mutex_unlock(&lock);
    if (smaller)
        tgi_gpu_free(smaller);
    tg_status status = allocate(workspace, bytes, &data);
    if (status == TG_OK && workspace->owner.wants_counters)
        status = tgi_check_runtime(cudaMemsetAsync(data, 0, bytes, stream), "clear the counters");
    if (status != TG_OK) {
        if (data)
            tgi_gpu_free(data);
        workspace->abandoned = workspace->owner.capture != 0;
        return status;
    }
    pthread_mutex_lock(&lock);
    workspace->data = data;
    workspace->bytes = bytes;
    pthread_mutex_unlock(&lock);
    tgi_log("allocated %zu bytes of %s in %.1f ms", bytes,
            workspace->owner.wants_counters ? "counters" : "workspace", 1e3 * (tgi_seconds() - start));
    return workspace->owner.capture ? tie_to_graph(workspace, graph) : TG_OK;
}

/* A stream's workspace grows. A graph keeps a smaller one, which its earlier nodes use, and gets another. */
static tgi_workspace *find_or_add(const owner *who, size_t bytes) {
    uint64_t hash = tgi_hash(tgi_hash(who->wants_counters, who->capture), who->stream);
    tgi_workspace **bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    for (tgi_workspace *it = *bucket; it; it = it->next)
        if (it->owner.device == who->device && it->owner.stream == who->stream &&
            it->owner.capture == who->capture && it->owner.wants_counters == who->wants_counters &&
            (!who->capture || (it->bytes >= bytes && !it->abandoned)))
            return it;
    tgi_workspace *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    *added = (tgi_workspace){.next = *bucket, .owner = *who};
    pthread_mutex_init(&added->in_use, NULL);
    return *bucket = added;
}

static tg_status borrow(owner who, tg_stream stream, size_t bytes, bool is_regular, tgi_workspace **loan) {
    CUgraph graph = NULL;
    TG_TRY(identify(stream, &who, &graph));
    pthread_mutex_lock(&lock);
    tgi_workspace *workspace = *loan = find_or_add(&who, bytes);
    if (workspace) {
        workspace->borrowers++;
        workspace->last_used = ++loans;
        workspace->is_regular |= is_regular || workspace->was_evicted;
    }
    pthread_mutex_unlock(&lock);
    if (!workspace)
        return TGI_OUT_OF_MEMORY();

    pthread_mutex_lock(&workspace->in_use);
    tg_status status = workspace->bytes < bytes ? grow(workspace, stream, graph, bytes) : TG_OK;
    if (status != TG_OK)
        tgi_workspace_return(workspace);
    return status;
}

tg_status tgi_workspace_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                               void **data) {
    TG_TRY(borrow((owner){.device = device}, stream, bytes, false, loan));
    *data = (*loan)->data;
    return TG_OK;
}

tg_status tgi_counters_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                              void **data) {
    TG_TRY(borrow((owner){.device = device, .wants_counters = true}, stream, bytes, false, loan));
    *data = (*loan)->data;
    return TG_OK;
}

unsigned *tgi_counters_turn(tgi_workspace *loan) { return &loan->turn; }

void tgi_workspace_return(tgi_workspace *loan) {
    pthread_mutex_unlock(&loan->in_use);
    pthread_mutex_lock(&lock);
    loan->borrowers--;
    pthread_mutex_unlock(&lock);
}

tg_status tgi_workspace_reserve(tg_device device, tg_stream stream, size_t bytes) {
    tgi_workspace *loan = NULL;
    TG_TRY(borrow((owner){.device = device}, stream, bytes, true, &loan));
    tgi_workspace_return(loan);
    return TG_OK;
}
