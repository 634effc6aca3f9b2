/* Graphs: plans with their pointers. The host runs them in turn; a GPU does so once, under capture. */
#include "base/error.h"
#include "dispatch/ahead/guess.h"
#include "dispatch/plan/plan.h"
#include "dispatch/problem/bind.h"
#include "dispatch/run/run.h"
#include "dispatch/schema/attrs.h"
#include "dispatch/tensor/device.h"

#include <stdlib.h>

typedef struct node {
    struct node *next;
    tg_plan *plan;
    tgi_frame frame;
    tg_value attr[TG_MAX_ATTRS];
} node;

struct tg_graph {
    tg_device device;
    node *first, **end;
    tg_tensor workspace; /* bytes enough for any one node; allocated by a run */
    tgi_gpu_graph *captured;
};

tg_status tg_graph_create(tg_device device, tg_graph **graph) {
    if (!graph)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_graph_create: the place for the graph is NULL");
    *graph = NULL;
    TG_TRY(tgi_blame("tg_graph_create", tgi_check_device(device)));
    tg_graph *made = malloc(sizeof *made);
    if (!made)
        return TGI_OUT_OF_MEMORY();
    *made = (tg_graph){device, .end = &made->first,
                       .workspace = tg_view(NULL, TG_BOOL, device, 1, (int64_t[]){0})};
    *graph = made;
    return TG_OK;
}

static void drop_what_runs_made(tg_graph *graph) {
    tgi_gpu_scope scope;
    if (graph->captured && tgi_gpu_enter(graph->device, &scope) == TG_OK) {
        tgi_gpu_graph_destroy(graph->captured);
        tgi_gpu_leave(&scope);
    }
    graph->captured = NULL;
    tg_free(&graph->workspace); /* waits for the runs that use it */
}

static void destroy_node(node *it) {
    tg_plan_destroy(it->plan);
    free(it);
}

static tg_status fill_node(node *it, tg_device device, const char *op, const tg_call *call) {
    tgi_plan_request request = {.call = call, .has_real_data = true};
    TG_TRY(tgi_open_call(op, call, &request.op));
    tgi_look_ahead(request.op, call);
    TG_TRY(tgi_plan_make(&request, &it->plan));
    if (it->plan->device != device)
        return TGI_FAIL(TG_ERR_DEVICE, "%s: the tensors are on %s, but the graph is on %s", op,
                        tgi_device_phrase(it->plan->device).text, tgi_device_phrase(device).text);
    it->frame.attr = it->attr;
    TG_TRY(tgi_blame(op, tgi_resolve_attrs(it->plan->schema, call->attrs, it->attr)));
    return tgi_blame(op, tgi_plan_take_pointers(it->plan, call, &it->frame));
}

tg_status tg_graph_add(tg_graph *graph, const char *op, const tg_call *call) {
    if (!graph)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_graph_add: the graph is NULL");
    node *added = calloc(1, sizeof *added);
    if (!added)
        return TGI_OUT_OF_MEMORY();
    tg_status status = fill_node(added, graph->device, op, call);
    if (status != TG_OK) {
        destroy_node(added);
        return status;
    }
    drop_what_runs_made(graph);
    *graph->end = added;
    graph->end = &added->next;
    if ((int64_t)added->plan->workspace_size > graph->workspace.shape[0])
        graph->workspace.shape[0] = (int64_t)added->plan->workspace_size;
    return TG_OK;
}

static tg_status run_nodes(void *state, tg_stream stream) {
    tg_graph *graph = state;
    for (node *it = graph->first; it; it = it->next) {
        it->frame.stream = stream;
        it->frame.base[TGI_WORKSPACE_SLOT] = graph->workspace.data;
        TG_TRY(tgi_blame(it->plan->schema->op->name, tgi_plan_run_steps(it->plan, &it->frame)));
    }
    return TG_OK;
}

tg_status tg_graph_run(tg_graph *graph, tg_stream stream) {
    if (!graph)
        return TGI_FAIL(TG_ERR_ARGUMENT, "tg_graph_run: the graph is NULL");
    if (!graph->workspace.data && graph->workspace.shape[0] > 0)
        TG_TRY(tg_alloc(&graph->workspace));
    if (graph->device == TG_HOST)
        return run_nodes(graph, stream);

    tgi_gpu_scope scope;
    TG_TRY(tgi_gpu_enter(graph->device, &scope));
    tg_status status = graph->captured ? TG_OK : tgi_gpu_graph_capture(run_nodes, graph, &graph->captured);
    if (status == TG_OK)
        status = tgi_gpu_graph_launch(graph->captured, stream);
    tgi_gpu_leave(&scope);
    return status;
}

void tg_graph_destroy(tg_graph *graph) {
    if (!graph)
        return;
    drop_what_runs_made(graph);
    for (node *it = graph->first, *next; it; it = next) {
        next = it->next;
        destroy_node(it);
    }
    free(graph);
}
