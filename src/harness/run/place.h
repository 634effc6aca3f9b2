/* An op's backend by its place in the registry, which unlike its address holds in every worker. */
#ifndef TILEGYM_HARNESS_RUN_PLACE_H
#define TILEGYM_HARNESS_RUN_PLACE_H

#include <string.h>
#include <tilegym/inspect.h>

typedef struct tgh_place {
    size_t op, impl;
} tgh_place;

static inline const tg_impl *tgh_impl_in(tgh_place place) {
    return tg_impl_at(tg_op_at(place.op), place.impl);
}

static inline tgh_place tgh_place_of(const tg_impl *impl) {
    tgh_place place = {0};
    while (strcmp(tg_op_at(place.op)->name, impl->op) != 0)
        place.op++;
    while (strcmp(tgh_impl_in(place)->backend, impl->backend) != 0)
        place.impl++;
    return place;
}

#endif
