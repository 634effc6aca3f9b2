/* Runs of a plan, captured in a CUDA graph and timed by the GPU itself: the host's launch cost stays out. */
#ifndef TILEGYM_HARNESS_TIMING_GRAPH_H
#define TILEGYM_HARNESS_TIMING_GRAPH_H

#include <tilegym/tilegym.h>

typedef struct tgh_graph tgh_graph;

/* Captures the work that `enqueue` puts on the stream. */
tg_status tgh_graph_capture(tg_device device, tg_stream stream, tg_status (*enqueue)(void *context),
                            void *context, tgh_graph **graph);
/* Launches it several times in a row, and waits. */
tg_status tgh_graph_time(const tgh_graph *graph, int64_t launches, double *seconds);
void tgh_graph_destroy(tgh_graph *graph); /* NULL is allowed */

#endif
