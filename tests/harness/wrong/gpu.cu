// Adds vectors, one element a thread. FAULT is the `fault` of gpu.c.
#include <tilegym/tile/tile.h>
using namespace tile;

enum { NONE = 1, READS_PAST_END, WRITES_PAST_END, ILLEGAL_ADDRESS, SPILLS };

template <int THREADS, int FAULT> TILE_FN void add_vectors(View a, View b, View y) {
    Index col = bid() * THREADS + threadIdx.x;
    if (col >= y.cols)
        return;
    float sum = widen(*a.at(0, col)) + widen(*b.at(0, col));
    if (FAULT == READS_PAST_END)
        sum = fmaf(0.0f, widen(*a.at(0, col + 1)), sum);
    if (FAULT == WRITES_PAST_END && col == 0)
        narrow_into(y.at(0, y.cols), sum);
    if (FAULT == ILLEGAL_ADDRESS && y.cols == 7)
        narrow_into(y.at(0, Index(1) << 44), sum);
    if constexpr (FAULT == SPILLS) {
        constexpr int HELD = 96; // more than the plan leaves registers for
        float held[HELD];
        TILE_UNROLL for (int i = 0; i < HELD; ++i) held[i] = sum * float(i);
        for (Index round = 0; round < y.cols % 5; ++round)
            TILE_UNROLL for (int i = 0; i < HELD; ++i) held[i] = fmaf(held[i], held[(i + 7) % HELD], sum);
        TILE_UNROLL for (int i = 0; i < HELD; ++i) sum += held[i];
    }
    narrow_into(y.at(0, col), sum);
}
