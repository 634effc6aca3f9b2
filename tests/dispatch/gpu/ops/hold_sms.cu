#include <tilegym/tile/tile.h>

// Each block counts itself in, and then waits for the release. It gives up at last, so that no test hangs.
template <int SECONDS> TILE_FN void hold_sms(int *counts) {
    enum { ARRIVED, RELEASE, GAVE_UP };
    if (threadIdx.x != 0)
        return;
    atomicAdd(counts + ARRIVED, 1);
    for (int naps = 0; atomicAdd(counts + RELEASE, 0) == 0; ++naps) {
        if (naps == SECONDS * 10000) {
            atomicAdd(counts + GAVE_UP, 1);
            return;
        }
        __nanosleep(100000);
    }
}
