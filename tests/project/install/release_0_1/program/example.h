/* What the examples share. */
#ifndef TILEGYM_EXAMPLE_H
#define TILEGYM_EXAMPLE_H

#include <stdio.h>
#include <stdlib.h>
#include <tilegym/tilegym.h>

/* The library never exits; these programs choose to. */
static inline void must(tg_status status) {
    if (status != TG_OK) {
        fprintf(stderr, "%s: %s\n", tg_status_name(status), tg_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A GPU if there is one, and otherwise the CPU. */
static inline tg_device choose_device(void) {
    tg_device device = tg_default_device();
    printf("device: %s (%s)\n", tg_device_name(device), tg_default_device_reason());
    return device;
}

/* A copy of a host tensor in new memory on the device. */
static inline tg_tensor upload(tg_tensor host, tg_device device) {
    tg_tensor copy = tg_view(NULL, host.dtype, device, host.rank, host.shape);
    must(tg_alloc(&copy));
    must(tg_copy(&copy, &host, NULL));
    return copy;
}

/* Prints the verdict, and gives the exit status. */
static inline int report(const char *what, int wrong, int count) {
    printf("%s: %d of %d elements are right\n", what, count - wrong, count);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

#endif
