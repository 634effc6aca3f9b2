/* An agenda as bytes, for a worker that is not forked: see tgh_pool's `pack` and `unpack`. */
#ifndef TILEGYM_HARNESS_RUN_HANDOVER_H
#define TILEGYM_HARNESS_RUN_HANDOVER_H

#include "harness/run/jobs.h"

size_t tgh_pack_agenda(const void *context, char *to);
void *tgh_unpack_agenda(char *from);

#endif
