/* Times calls on the host. A stall is one that takes over a millisecond, and the library's log says why. */
#ifndef TILEGYM_TESTS_SERVING_STALLS_H
#define TILEGYM_TESTS_SERVING_STALLS_H

#include "layer.h"

typedef struct stalls {
    int count;
    double seconds, longest_call;
} stalls;

/* Turns the log on, and reads it from now on in stderr's place. Call it before anything of the library's. */
void listen_to_log(void);
/* Dispatches the call, and prints it if it stalls for `listed_from` seconds or more. */
void time_call(int index, int64_t rows, tg_stream stream, double listed_from);
/* Prints where the time of all stalls went. */
stalls sum_up_stalls(void);
/* Prints how many kernels have been compiled. */
void sum_up_compiles(void);

#endif
