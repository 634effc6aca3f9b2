/* A small set of hashes. Once it is full, all that it does not hold stays new. */
#ifndef TILEGYM_HARNESS_CASES_SEEN_H
#define TILEGYM_HARNESS_CASES_SEEN_H

#include <tilegym/tilegym.h>

/* Starts as {0}. */
typedef struct tgh_seen {
    size_t count;
    uint64_t hash[4096];
} tgh_seen;

static inline bool tgh_has_seen(const tgh_seen *seen, uint64_t hash) {
    for (size_t i = 0; i < seen->count; i++)
        if (seen->hash[i] == hash)
            return true;
    return false;
}

/* Adds the hash, and says whether it was missing. */
static inline bool tgh_is_new(tgh_seen *seen, uint64_t hash) {
    if (tgh_has_seen(seen, hash))
        return false;
    if (seen->count < sizeof seen->hash / sizeof *seen->hash)
        seen->hash[seen->count++] = hash;
    return true;
}

#endif
