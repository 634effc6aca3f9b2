// How persistent blocks share the work, and how a producer passes it on. A job is M rows of one head's
// scores.
#pragma once
#include "attention/fmha/hopper/scores_hopper.cuh"

namespace attention {

struct Job {
    int slice;             // negative once there are no more
    int top, rows;         // its first row, and how many its sequence has from there on
    int first_step, steps; // tiles of columns
    Edges edges;           // at the first of those
};

// The producer leaves jobs in shared memory. This is more than can lie between it and a result not yet
// stored.
constexpr int JOBS = 8;

// Calls visit(slice, tile) for each job that this block gets. `taken` counts the jobs that have gone, beyond
// each block's first; it is null if there are no others. Jobs are numbered section by section, a section
// being as many slices as fit the L2 together. Within it every slice's tile 0 comes first, so that should be
// the longest.
TILE_FN void take_jobs(unsigned slices, unsigned section, unsigned tiles_per_slice, int *taken, auto visit) {
    for (unsigned n = blockIdx.x; n < slices * tiles_per_slice; n = gridDim.x + atomicAdd(taken, 1)) {
        unsigned first = n / (section * tiles_per_slice) * section, within = n - first * tiles_per_slice;
        unsigned size = smaller(section, slices - first);
        visit(int(first + within % size), int(within / size));
        if (!taken)
            break;
    }
}

// The band's columns begin at `left`. Tiles of columns are counted from 0 all the same, so packed sequences
// may share one.
template <int M, int N> TILE_FN Job job_at(int slice, Rows rows, Band band, int top, int left) {
    Steps cols = steps_through<1>(band, top, clamp(top + M, 0, rows.count));
    int first = (left + int(cols.first)) / N, end = int(tiles<N>(left + cols.end));
    return {slice,
            int(rows.first) + top,
            int(rows.count) - top,
            first,
            top < rows.count && cols.first < cols.end ? end - first : 0,
            edges_of(band, top).after(first * N - left)};
}

} // namespace attention

TILE_FN void clear_counter(int *counter) { *counter = 0; }
