/* tg_graph, on the host and on the fake GPU. */
#include "fake_gpu.h"
#include "fixture.h"

static tg_graph *graph;

static void destroy_graph(void) { tg_graph_destroy(graph); }

TestSuite(graphs, .init = register_fixture, .fini = destroy_graph);

Test(graphs, calls_run_in_order_on_the_data_of_the_moment) {
    MUST(tg_graph_create(TG_HOST, &graph));
    MUST(tg_graph_add(graph, "times", &call));
    x = y;
    y.data = outputs + 8;
    call.attrs[0] = tg_float("factor", 5);
    MUST(tg_graph_add(graph, "times", &call));
    call.attrs[0] = tg_float("factor", 7);
    cr_expect_eq(outputs[0], UNTOUCHED);

    for (int value = 1; value <= 3; value++) {
        inputs[0] = (float)value;
        MUST(tg_graph_run(graph, NULL));
        cr_expect_eq(outputs[8], 10 * value);
    }
}

Test(graphs, a_refused_call_is_left_out) {
    MUST(tg_graph_create(TG_HOST, &graph));
    REFUSED(tg_graph_add(graph, "absent", &call), TG_ERR_NOT_FOUND, "absent");
    y.data = inputs + 1;
    REFUSED(tg_graph_add(graph, "times", &call), TG_ERR_OVERLAP, "times: ");
    y.data = NULL;
    REFUSED(tg_graph_add(graph, "times", &call), TG_ERR_ARGUMENT, "its data is NULL");
    y.data = outputs;
    move_to(TG_CUDA(0));
    REFUSED(tg_graph_add(graph, "times", &call), TG_ERR_DEVICE, "on cuda:0, but the graph is on cpu");
    MUST(tg_graph_run(graph, NULL));
    cr_expect_eq(outputs[0], UNTOUCHED);
    cr_expect_eq(fake_gpu.runs, 0);
}

Test(graphs, bad_arguments_are_refused) {
    REFUSED(tg_graph_create(TG_CUDA(2), &graph), TG_ERR_DEVICE, "there is no cuda:2");
    REFUSED(tg_graph_create(TG_HOST, NULL), TG_ERR_ARGUMENT, "NULL");
    REFUSED(tg_graph_add(NULL, "times", &call), TG_ERR_ARGUMENT, "NULL");
    REFUSED(tg_graph_run(NULL, NULL), TG_ERR_ARGUMENT, "NULL");
    MUST(tg_graph_create(TG_HOST, &graph));
    REFUSED(tg_graph_add(graph, "times", NULL), TG_ERR_ARGUMENT, "NULL");
}

Test(graphs, a_gpu_captures_once_until_a_call_is_added) {
    move_to(TG_CUDA(1));
    MUST(tg_graph_create(TG_CUDA(1), &graph));
    MUST(tg_graph_add(graph, "times", &call));
    for (int run = 0; run < 3; run++)
        MUST(tg_graph_run(graph, NULL));
    cr_expect(fake_gpu.runs == 1 && fake_gpu.graph_launches == 3);
    cr_expect_eq(fake_gpu.last_run.device, TG_CUDA(1));

    MUST(tg_graph_add(graph, "times", &call));
    MUST(tg_graph_run(graph, NULL));
    cr_expect(fake_gpu.runs == 3 && fake_gpu.graph_launches == 4);
    cr_expect_eq(fake_gpu.current, TG_HOST);
}
