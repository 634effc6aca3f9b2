/* Workspaces for callers that bring none, and counters: one of each per stream, and under capture per graph
 * and stream. */
#include "gpu/cuda/counters.h"
#include "gpu/cuda/driver.h"
#include "gpu/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <tilegym/op.h>

/* CUDA does not say when a stream is destroyed, so only this many keep their workspace. */
enum { MAX_STREAM_WORKSPACES = 16, MAX_STREAM_COUNTERS = 1024 };

typedef struct owner {
    tg_device device;
    unsigned long long stream;  /* its id, which is never reused; under capture its handle */
    unsigned long long capture; /* the capture's id plus one, else 0 */
    bool wants_counters;
} owner;

struct tgi_workspace {
    tgi_workspace *next; /* from the most recently used */
    owner owner;
    void *data;
    size_t bytes;
    int borrowers; /* holding `in_use` or waiting for it */
    pthread_mutex_t in_use;
    atomic_bool abandoned; /* its graph is gone, or its stream has a larger one */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tgi_workspace *workspaces;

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

static void destroy(tgi_workspace *workspace) {
    tgi_gpu_free(workspace->data); /* waits for the work that uses it */
    pthread_mutex_destroy(&workspace->in_use);
    free(workspace);
}

/* Takes the owner's workspace off the list if it is large enough. A graph keeps a smaller one, which its
 * earlier nodes use. */
static tgi_workspace *take(const owner *who, size_t bytes) {
    for (tgi_workspace **link = &workspaces; *link; link = &(*link)->next) {
        tgi_workspace *found = *link;
        if (found->owner.device != who->device || found->owner.stream != who->stream ||
            found->owner.capture != who->capture || found->owner.wants_counters != who->wants_counters ||
            atomic_load(&found->abandoned))
            continue;
        if (found->bytes >= bytes) {
            *link = found->next;
            return found;
        }
        if (!who->capture)
            atomic_store(&found->abandoned, true);
    }
    return NULL;
}

static void free_unwanted(const owner *who) {
    int streams = 0, most = who->wants_counters ? MAX_STREAM_COUNTERS : MAX_STREAM_WORKSPACES;
    for (tgi_workspace **link = &workspaces; *link;) {
        tgi_workspace *it = *link;
        bool here = it->owner.device == who->device && it->owner.wants_counters == who->wants_counters;
        bool surplus = here && !it->owner.capture && ++streams >= most;
        if (here && it->borrowers == 0 && (surplus || atomic_load(&it->abandoned))) {
            *link = it->next;
            destroy(it);
        } else {
            link = &it->next;
        }
    }
}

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

/* Leaves *made set whenever there is something to put on the list. */
static tg_status create(const owner *who, tg_stream stream, CUgraph graph, size_t bytes,
                        tgi_workspace **made) {
    free_unwanted(who);
    tgi_workspace *workspace = calloc(1, sizeof *workspace);
    if (!workspace)
        return tg_fail(TG_ERR_OUT_OF_MEMORY, "could not allocate a workspace's record");
    /* Rounded up by an eighth, so that slowly growing calls seldom allocate. */
    workspace->bytes = who->capture ? bytes : bytes + bytes / 8;
    tg_status status = tgi_gpu_alloc(workspace->bytes, &workspace->data);
    if (status == TG_OK && who->wants_counters)
        status = tgi_check_runtime(cudaMemsetAsync(workspace->data, 0, bytes, stream), "clear the counters");
    if (status != TG_OK) {
        tgi_gpu_free(workspace->data);
        free(workspace);
        return status;
    }
    workspace->owner = *who;
    pthread_mutex_init(&workspace->in_use, NULL);
    *made = workspace;
    return who->capture ? tie_to_graph(workspace, graph) : TG_OK;
}

static tg_status borrow(owner who, tg_stream stream, size_t bytes, tgi_workspace **loan, void **data) {
    CUgraph graph = NULL;
    tg_status status = identify(stream, &who, &graph);
    if (status != TG_OK)
        return status;

    pthread_mutex_lock(&lock);
    tgi_workspace *workspace = take(&who, bytes);
    if (!workspace)
        status = create(&who, stream, graph, bytes, &workspace);
    if (workspace) {
        workspace->next = workspaces;
        workspaces = workspace;
        workspace->borrowers += status == TG_OK;
    }
    pthread_mutex_unlock(&lock);
    if (status != TG_OK || !workspace)
        return status;

    pthread_mutex_lock(&workspace->in_use);
    *loan = workspace;
    *data = workspace->data;
    return TG_OK;
}

tg_status tgi_workspace_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                               void **data) {
    return borrow((owner){.device = device}, stream, bytes, loan, data);
}

tg_status tgi_counters_borrow(tg_device device, tg_stream stream, size_t bytes, tgi_workspace **loan,
                              void **data) {
    return borrow((owner){.device = device, .wants_counters = true}, stream, bytes, loan, data);
}

void tgi_workspace_return(tgi_workspace *loan) {
    pthread_mutex_unlock(&loan->in_use);
    pthread_mutex_lock(&lock);
    loan->borrowers--;
    pthread_mutex_unlock(&lock);
}

tg_status tgi_workspace_reserve(tg_device device, tg_stream stream, size_t bytes) {
    tgi_workspace *loan = NULL;
    void *data = NULL;
    TG_TRY(tgi_workspace_borrow(device, stream, bytes, &loan, &data));
    tgi_workspace_return(loan);
    return TG_OK;
}
