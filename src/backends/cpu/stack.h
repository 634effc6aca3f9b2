/* Tiles live on the stack, and a thread pool or a coroutine may give far less of it than a product needs. */
#ifndef TILEGYM_BACKENDS_CPU_STACK_H
#define TILEGYM_BACKENDS_CPU_STACK_H

#include <stdbool.h>
#include <stddef.h>

/* Calls the function here if that much stack is left, and otherwise waits for it on a thread that has
 * more. False if that thread cannot be made. */
bool tgi_call_with_stack(void *(*function)(void *), void *argument, size_t needed_bytes);

#endif
