#ifndef PPO_RANDOM_H
#define PPO_RANDOM_H

#include <stdint.h>

/* SplitMix64, as a number in [0, 1). Any state is a good seed. */
static inline double uniform(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static inline float uniform_within(uint64_t *state, double bound) {
    return (float)((2 * uniform(state) - 1) * bound);
}

#endif
