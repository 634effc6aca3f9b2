/* OpenMP's threads do not survive a fork. The one thread that does would wait for them for ever, if it had
 * used OpenMP before: for us, for PyTorch or for anyone. A thread that is new in the child gets a new team.
 */
#ifndef TILEGYM_BACKENDS_CPU_FORK_H
#define TILEGYM_BACKENDS_CPU_FORK_H

#include <stdbool.h>

/* Calls the function on a thread that can use OpenMP, and waits for it. False if no such thread can be made.
 */
bool tgi_call_with_openmp(void (*function)(void *), void *argument);

#endif
